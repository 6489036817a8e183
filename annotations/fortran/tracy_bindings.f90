! The C types and functions beneath the module `tracy`, which is the one to use.
module tracy_bindings
    use, intrinsic :: iso_c_binding
    implicit none

    ! The strings end in a NUL, and need last only for the call that is given the location.
    type, bind(C) :: tracy_source_location_data
        type(c_ptr) :: name = c_null_ptr
        type(c_ptr) :: function = c_null_ptr
        type(c_ptr) :: file = c_null_ptr
        integer(c_int32_t) :: line = 0
        integer(c_int32_t) :: color = 0
    end type

    type, bind(C) :: tracy_c_zone_context
        integer(c_int32_t) :: id = 0
        integer(c_int32_t) :: active = 0
    end type

    ! The ids are unsigned in C. tracy_gpu_query_id() and tracy_gpu_context_id() convert them.
    type, bind(C) :: tracy_gpu_new_context_data
        integer(c_int64_t) :: gpuTime = 0
        real(c_float) :: period = 0
        integer(c_int8_t) :: context = 0
        integer(c_int8_t) :: flags = 0
        integer(c_int8_t) :: type = 0
    end type

    type, bind(C) :: tracy_gpu_context_name_data
        integer(c_int8_t) :: context = 0
        type(c_ptr) :: name = c_null_ptr
        integer(c_int16_t) :: len = 0
    end type

    type, bind(C) :: tracy_gpu_zone_begin_data
        integer(c_int64_t) :: srcloc = 0
        integer(c_int16_t) :: queryId = 0
        integer(c_int8_t) :: context = 0
    end type

    type, bind(C) :: tracy_gpu_zone_begin_callstack_data
        integer(c_int64_t) :: srcloc = 0
        integer(c_int32_t) :: depth = 0
        integer(c_int16_t) :: queryId = 0
        integer(c_int8_t) :: context = 0
    end type

    type, bind(C) :: tracy_gpu_zone_end_data
        integer(c_int16_t) :: queryId = 0
        integer(c_int8_t) :: context = 0
    end type

    type, bind(C) :: tracy_gpu_time_data
        integer(c_int64_t) :: gpuTime = 0
        integer(c_int16_t) :: queryId = 0
        integer(c_int8_t) :: context = 0
    end type

    type, bind(C) :: tracy_gpu_calibration_data
        integer(c_int64_t) :: gpuTime = 0
        integer(c_int64_t) :: cpuDelta = 0
        integer(c_int8_t) :: context = 0
    end type

    type, bind(C) :: tracy_gpu_time_sync_data
        integer(c_int64_t) :: gpuTime = 0
        integer(c_int8_t) :: context = 0
    end type

    interface
        subroutine tracy_gpu_new_context(data) bind(C, name="___tracy_emit_gpu_new_context")
            import
            type(tracy_gpu_new_context_data), value :: data
        end subroutine
        subroutine c_gpu_context_name(data) bind(C, name="___tracy_emit_gpu_context_name")
            import
            type(tracy_gpu_context_name_data), value :: data
        end subroutine
        subroutine tracy_gpu_zone_begin(data) bind(C, name="___tracy_emit_gpu_zone_begin")
            import
            type(tracy_gpu_zone_begin_data), value :: data
        end subroutine
        subroutine tracy_gpu_zone_begin_callstack(data) &
                bind(C, name="___tracy_emit_gpu_zone_begin_callstack")
            import
            type(tracy_gpu_zone_begin_callstack_data), value :: data
        end subroutine
        subroutine tracy_gpu_zone_begin_alloc(data) &
                bind(C, name="___tracy_emit_gpu_zone_begin_alloc")
            import
            type(tracy_gpu_zone_begin_data), value :: data
        end subroutine
        subroutine tracy_gpu_zone_begin_alloc_callstack(data) &
                bind(C, name="___tracy_emit_gpu_zone_begin_alloc_callstack")
            import
            type(tracy_gpu_zone_begin_callstack_data), value :: data
        end subroutine
        subroutine tracy_gpu_zone_end(data) bind(C, name="___tracy_emit_gpu_zone_end")
            import
            type(tracy_gpu_zone_end_data), value :: data
        end subroutine
        subroutine tracy_gpu_time(data) bind(C, name="___tracy_emit_gpu_time")
            import
            type(tracy_gpu_time_data), value :: data
        end subroutine
        subroutine tracy_gpu_calibration(data) bind(C, name="___tracy_emit_gpu_calibration")
            import
            type(tracy_gpu_calibration_data), value :: data
        end subroutine
        subroutine tracy_gpu_time_sync(data) bind(C, name="___tracy_emit_gpu_time_sync")
            import
            type(tracy_gpu_time_sync_data), value :: data
        end subroutine

        subroutine tracy_startup_profiler() bind(C, name="___tracy_startup_profiler")
        end subroutine
        subroutine tracy_shutdown_profiler() bind(C, name="___tracy_shutdown_profiler")
        end subroutine
        function c_started() bind(C, name="___tracy_profiler_started")
            import
            integer(c_int32_t) :: c_started
        end function
        function c_connected() bind(C, name="___tracy_connected")
            import
            integer(c_int32_t) :: c_connected
        end function
        subroutine c_set_thread_name(name) bind(C, name="___tracy_set_thread_name")
            import
            character(kind=c_char), intent(in) :: name(*)
        end subroutine
        subroutine c_fiber_enter(name, size) bind(C, name="tandem_fortran_fiber_enter")
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: size
        end subroutine
        subroutine tracy_fiber_leave() bind(C, name="___tracy_fiber_leave")
        end subroutine
        subroutine c_skip_frame() bind(C, name="tandem_fortran_skip_frame")
        end subroutine

        function c_alloc_srcloc(line, file, file_size, routine, routine_size, name, name_size, &
                color) bind(C, name="___tracy_alloc_srcloc_name")
            import
            integer(c_int32_t), value :: line
            character(kind=c_char), intent(in) :: file(*)
            integer(c_size_t), value :: file_size
            character(kind=c_char), intent(in) :: routine(*)
            integer(c_size_t), value :: routine_size
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: name_size
            integer(c_int32_t), value :: color
            integer(c_int64_t) :: c_alloc_srcloc
        end function
        ! These return a context, which C puts in one register as it would this integer. Flang 19
        ! looks elsewhere for a derived type.
        function c_begin(location, depth, active) bind(C, name="___tracy_emit_zone_begin_callstack")
            import
            type(tracy_source_location_data), intent(in) :: location
            integer(c_int32_t), value :: depth, active
            integer(c_int64_t) :: c_begin
        end function
        function c_begin_alloc(location, depth, active) &
                bind(C, name="___tracy_emit_zone_begin_alloc_callstack")
            import
            integer(c_int64_t), value :: location
            integer(c_int32_t), value :: depth, active
            integer(c_int64_t) :: c_begin_alloc
        end function
        subroutine tracy_zone_end(ctx) bind(C, name="___tracy_emit_zone_end")
            import
            type(tracy_c_zone_context), value :: ctx
        end subroutine
        subroutine c_zone_text(ctx, text, size) bind(C, name="___tracy_emit_zone_text")
            import
            type(tracy_c_zone_context), value :: ctx
            character(kind=c_char), intent(in) :: text(*)
            integer(c_size_t), value :: size
        end subroutine
        subroutine c_zone_name(ctx, name, size) bind(C, name="___tracy_emit_zone_name")
            import
            type(tracy_c_zone_context), value :: ctx
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: size
        end subroutine
        subroutine c_zone_color(ctx, color) bind(C, name="___tracy_emit_zone_color")
            import
            type(tracy_c_zone_context), value :: ctx
            integer(c_int32_t), value :: color
        end subroutine
        subroutine c_zone_value(ctx, value) bind(C, name="___tracy_emit_zone_value")
            import
            type(tracy_c_zone_context), value :: ctx
            integer(c_int64_t), value :: value
        end subroutine

        subroutine c_alloc(pool, address, size, depth) bind(C, name="tandem_memory_alloc")
            import
            type(c_ptr), value :: pool, address
            integer(c_size_t), value :: size
            integer(c_int32_t), value :: depth
        end subroutine
        subroutine c_free(pool, address, depth) bind(C, name="tandem_memory_free")
            import
            type(c_ptr), value :: pool, address
            integer(c_int32_t), value :: depth
        end subroutine
        subroutine c_discard(pool, secure, depth) &
                bind(C, name="___tracy_emit_memory_discard_callstack")
            import
            character(kind=c_char), intent(in) :: pool(*)
            integer(c_int32_t), value :: secure, depth
        end subroutine
        subroutine c_message(text, size, severity, color, depth) bind(C, name="tandem_message")
            import
            character(kind=c_char), intent(in) :: text(*)
            integer(c_size_t), value :: size
            integer(c_int32_t), value :: severity, color, depth
        end subroutine
        subroutine c_app_info(text, size) bind(C, name="tandem_app_info")
            import
            character(kind=c_char), intent(in) :: text(*)
            integer(c_size_t), value :: size
        end subroutine
        subroutine c_frame_mark(series) bind(C, name="tandem_frame_mark")
            import
            type(c_ptr), value :: series
        end subroutine
        subroutine c_frame_begin(series) bind(C, name="tandem_frame_begin")
            import
            type(c_ptr), value :: series
        end subroutine
        subroutine c_frame_end(series) bind(C, name="tandem_frame_end")
            import
            type(c_ptr), value :: series
        end subroutine
        subroutine c_frame_image(pixels, width, height, frames_ago, flipped) &
                bind(C, name="___tracy_emit_frame_image")
            import
            type(c_ptr), value :: pixels
            integer(c_int16_t), value :: width, height
            integer(c_int8_t), value :: frames_ago
            integer(c_int32_t), value :: flipped
        end subroutine
        subroutine c_plot(name, value) bind(C, name="tandem_plot")
            import
            character(kind=c_char), intent(in) :: name(*)
            real(c_double), value :: value
        end subroutine
        subroutine c_plot_int(name, value) bind(C, name="tandem_plot_int")
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int64_t), value :: value
        end subroutine
        subroutine c_plot_config(name, format, steps, filled, color) &
                bind(C, name="___tracy_emit_plot_config")
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int32_t), value :: format, steps, filled, color
        end subroutine
    end interface
end module
