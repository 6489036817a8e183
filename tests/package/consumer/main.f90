program consumer
    use advisor_annotate
    use tracy
    implicit none

    type(tracy_zone_context) :: zone

    zone = tracy_zone_begin(tracy_alloc_srcloc(8, "main.f90", "consumer"), depth=2)
    call tracy_zone_set_properties(zone, color=TracyColors%Green)
    call annotate_site_begin("site")
    call annotate_site_end()
    call tracy_zone_end(zone)
end program
