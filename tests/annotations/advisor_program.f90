! Uses Tandem's advisor_annotate module. Prints the addresses that it passes.
program annotated
    use, intrinsic :: iso_c_binding
    use, intrinsic :: iso_fortran_env
    use advisor_annotate
    implicit none
    character(12) :: padded = 'row'
    integer(int8), target :: small = 0
    real(real64), target :: table(3, 2) = 0
    complex(real128) :: large = 0
    real :: plain = 0
    integer :: i

    call annotate_site_begin('loop')
    call annotate_induction_uses(small)
    call annotate_reduction_uses(table)
    call annotate_observe_uses(large)
    call annotate_clear_uses(plain)
    call annotate_aggregate_task(5)
    do i = 1, 2
        call annotate_iteration_task(padded)
        call annotate_task_begin('cell')
        call annotate_task_end()
    end do
    call annotate_lock_acquire(-1)
    call annotate_lock_release(-1)
    call annotate_site_end()
    call annotate_disable_observation_push()
    call annotate_site_begin('unobserved')
    call annotate_disable_observation_pop()
    call annotate_disable_collection_push()
    call annotate_site_begin('paused')
    call annotate_site_end()
    call annotate_disable_collection_pop()
    print '(i0, 1x, i0)', transfer(c_loc(small), 0_c_intptr_t), transfer(c_loc(table), 0_c_intptr_t)
end program
