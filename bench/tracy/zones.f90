! The empty workload, with a location made at run time for every zone.
subroutine workload_run(workload, zones) bind(C)
    use, intrinsic :: iso_c_binding
    use tracy
    implicit none
    integer(c_int), value :: workload
    integer(c_int64_t), value :: zones
    character(len=*), parameter :: file = "/home/user/project/src/solver/zones.f90"
    type(tracy_c_zone_context) :: outer, middle, leaf
    integer(c_int64_t) :: i
    integer :: k

    if (workload /= 0) error stop "only the empty workload is written in Fortran"
    do i = 1, zones / 10
        outer = tracy_zone_begin(tracy_alloc_srcloc(15, file, "ten_zones", "outer"))
        do k = 1, 3
            middle = tracy_zone_begin(tracy_alloc_srcloc(17, file, "ten_zones", "middle"))
            leaf = tracy_zone_begin(tracy_alloc_srcloc(18, file, "ten_zones", "first leaf"))
            call tracy_zone_end(leaf)
            leaf = tracy_zone_begin(tracy_alloc_srcloc(20, file, "ten_zones", "second leaf"))
            call tracy_zone_end(leaf)
            call tracy_zone_end(middle)
        end do
        call tracy_zone_end(outer)
    end do
end subroutine
