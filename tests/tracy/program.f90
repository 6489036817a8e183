! The module `tracy`. It records what c_program.c does, with padded strings and both kinds of flag.
program fortran_program
    use, intrinsic :: iso_c_binding
    use tracy
    implicit none

    character(len=40) :: padded = "the main thread by name"
    character(len=4), target :: static_name = "own"//c_null_char
    integer(c_int8_t), target :: bytes(64) = 0
    type(tracy_c_zone_context) :: outer
    type(tracy_zone_context) :: inner
    type(tracy_source_location_data) :: static
    integer(c_int64_t) :: location, before, now
    integer(c_int8_t) :: gpu
    integer :: i

    if (.not. tracy_profiler_started()) call tracy_startup_profiler()
    call tracy_set_thread_name(padded)

    outer = tracy_zone_begin(tracy_alloc_srcloc(1, "program.f90  ", "zones   "))
    location = tracy_alloc_srcloc(2, "program.f90", "zones", zone_name="painted ", color=1056816)
    inner = tracy_zone_begin(location, active=.true.)
    call tracy_zone_set_properties(inner, text="one  ")
    call tracy_zone_set_properties(inner, text="two", color=TracyColors%Red, value=42_c_int64_t)
    call tracy_zone_end(inner)
    call tracy_zone_end(tracy_zone_begin(location, active=.false.))
    call tracy_zone_end(tracy_zone_begin(location, active=.false._1))
    inner = tracy_zone_begin(location, 2, .true._1)
    call tracy_zone_set_properties(inner, name="deep ")
    call tracy_zone_end(inner)
    call tracy_zone_end(outer)
    static%name = c_loc(static_name)
    call tracy_zone_end(tracy_zone_begin(static))
    do i = 1, 2
        call tracy_fiber_enter("fiber"//repeat(" ", i))
        call tracy_zone_end(tracy_zone_begin(tracy_alloc_srcloc(3, "program.f90", "away")))
        call tracy_fiber_leave()
    end do

    call tracy_frame_mark()
    call tracy_frame_start("audio  ")
    call tracy_frame_end("audio"//tracy_null_char)
    call tracy_image(c_loc(bytes), 4_c_int16_t, 4_c_int16_t, flip=.true.)
    call tracy_plot_config("load", TRACY_PLOTFORMAT_PERCENTAGE, .true._1, .false., 255)
    call tracy_plot("load ", 0.5d0)
    call tracy_plot("load", 1.5)
    call tracy_plot("count", -3)
    call tracy_appinfo("v1 ")
    call tracy_message("plain ")
    call tracy_message("stacked", color=TracyColors%Lime, depth=2)
    call tracy_memory_alloc(c_loc(bytes), 8_c_size_t)
    call tracy_memory_alloc(c_loc(bytes(9)), 16_c_size_t, "arena ", 2)
    call tracy_memory_free(c_loc(bytes))
    call tracy_memory_free(c_loc(bytes(9)), "arena", 2)
    call tracy_memory_discard("arena")

    gpu = tracy_gpu_context_id(200)
    call system_clock(before)
    call tracy_gpu_new_context(tracy_gpu_new_context_data(before, 1.0, gpu, type=7_c_int8_t))
    call tracy_gpu_context_name(gpu, "device  ")
    call tracy_gpu_zone_begin_alloc(tracy_gpu_zone_begin_data( &
        tracy_alloc_srcloc(4, "program.f90", "kernel"), tracy_gpu_query_id(65535), gpu))
    call tracy_gpu_zone_end(tracy_gpu_zone_end_data(tracy_gpu_query_id(40000), gpu))
    call system_clock(before)
    now = before
    do while (now < before + 1000000)
        call system_clock(now)
    end do
    call tracy_gpu_time(tracy_gpu_time_data(before, tracy_gpu_query_id(65535), gpu))
    call tracy_gpu_time(tracy_gpu_time_data(before + 1000000, tracy_gpu_query_id(40000), gpu))

    print "(i0)", merge(1, 0, tracy_connected())
    call tracy_shutdown_profiler()
    call tracy_message("unseen")
end program
