! Tracy's Fortran interface, on Tandem. docs/tracy.md is its manual.
!
! Strings are copied during the call, without their trailing blanks, and need no NUL. A flag may be
! a default logical or a logical(1).
module tracy
    use, intrinsic :: iso_c_binding
    use tracy_bindings
    use tracy_bindings, only: tracy_c_zone_context, tracy_zone_context => tracy_c_zone_context
    implicit none
    private

    public :: tracy_c_zone_context, tracy_zone_context, tracy_source_location_data
    public :: tracy_startup_profiler, tracy_shutdown_profiler, tracy_profiler_started
    public :: tracy_connected, tracy_set_thread_name, tracy_fiber_enter, tracy_fiber_leave
    public :: tracy_alloc_srcloc, tracy_zone_begin, tracy_zone_end, tracy_zone_set_properties
    public :: tracy_frame_mark, tracy_frame_start, tracy_frame_end, tracy_image
    public :: tracy_plot, tracy_plot_config, tracy_message, tracy_appinfo
    public :: tracy_memory_alloc, tracy_memory_free, tracy_memory_discard

    public :: tracy_gpu_new_context, tracy_gpu_new_context_data
    public :: tracy_gpu_context_name, tracy_gpu_context_name_data
    public :: tracy_gpu_zone_begin, tracy_gpu_zone_begin_alloc, tracy_gpu_zone_begin_data
    public :: tracy_gpu_zone_begin_callstack, tracy_gpu_zone_begin_alloc_callstack
    public :: tracy_gpu_zone_begin_callstack_data, tracy_gpu_zone_end, tracy_gpu_zone_end_data
    public :: tracy_gpu_time, tracy_gpu_time_data, tracy_gpu_time_sync, tracy_gpu_time_sync_data
    public :: tracy_gpu_calibration, tracy_gpu_calibration_data
    public :: tracy_gpu_query_id, tracy_gpu_context_id

    integer(c_int32_t), parameter, public :: TRACY_PLOTFORMAT_NUMBER = 0
    integer(c_int32_t), parameter, public :: TRACY_PLOTFORMAT_MEMORY = 1
    integer(c_int32_t), parameter, public :: TRACY_PLOTFORMAT_PERCENTAGE = 2
    integer(c_int32_t), parameter, public :: TRACY_PLOTFORMAT_WATT = 3
    character(kind=c_char), parameter, public :: tracy_null_char = c_null_char

    type :: colors
        include "tracy_colors.inc"
    end type
    type(colors), parameter, public :: TracyColors = colors()

    interface tracy_zone_begin
        module procedure begin_allocated, begin_allocated_if, begin_static, begin_static_if
    end interface
    interface tracy_plot
        module procedure plot_int32, plot_int64, plot_float, plot_double
    end interface
    interface tracy_gpu_context_name
        procedure c_gpu_context_name, name_gpu_context
    end interface

    integer(c_int32_t), parameter :: SEVERITY_INFO = 2
    ! The most of the name of a thread, series, plot or pool that is kept, with its NUL.
    integer, parameter :: NAME_SIZE = 1024

contains

    ! ---- Arguments ------------------------------------------------------------------------------

    ! Without padding, or the NUL that Tracy's own module asks for.
    pure integer(c_size_t) function size_of(text)
        character(kind=c_char, len=*), intent(in) :: text
        do size_of = len(text, c_size_t), 1, -1
            if (iachar(text(size_of:size_of)) /= iachar(" ") .and. &
                text(size_of:size_of) /= c_null_char) exit
        end do
    end function

    pure function terminated(name)
        character(kind=c_char, len=*), intent(in) :: name
        character(kind=c_char, len=NAME_SIZE) :: terminated
        integer(c_size_t) :: size
        size = min(size_of(name), NAME_SIZE - 1_c_size_t)
        terminated(:size) = name(:size)
        terminated(size + 1:size + 1) = c_null_char
    end function

    ! A C string in `buffer`, or NULL for no name.
    type(c_ptr) function name_in(buffer, name)
        character(kind=c_char, len=NAME_SIZE), target, intent(out) :: buffer
        character(kind=c_char, len=*), intent(in), optional :: name
        name_in = c_null_ptr
        if (.not. present(name)) return
        buffer = terminated(name)
        name_in = c_loc(buffer)
    end function

    pure integer(c_int32_t) function or_zero(number)
        integer(c_int32_t), intent(in), optional :: number
        or_zero = 0
        if (present(number)) or_zero = number
    end function

    pure integer(c_int32_t) function or_true(active)
        logical, intent(in), optional :: active
        or_true = 1
        if (present(active)) or_true = merge(1, 0, active)
    end function

    ! For a logical of either kind, where generic procedures could not tell the forms apart.
    pure integer(c_int32_t) function flag(value, otherwise)
        class(*), intent(in), optional :: value
        integer(c_int32_t), intent(in) :: otherwise
        flag = otherwise
        if (.not. present(value)) return
        select type (value)
        type is (logical)
            flag = merge(1, 0, value)
        type is (logical(c_bool))
            flag = merge(1, 0, value)
        end select
    end function

    ! ---- The process, threads and fibers --------------------------------------------------------

    logical function tracy_profiler_started()
        tracy_profiler_started = c_started() /= 0
    end function

    logical function tracy_connected()
        tracy_connected = c_connected() /= 0
    end function

    subroutine tracy_set_thread_name(name)
        character(kind=c_char, len=*), intent(in) :: name
        call c_set_thread_name(terminated(name))
    end subroutine

    subroutine tracy_fiber_enter(fiber_name)
        character(kind=c_char, len=*), intent(in) :: fiber_name
        call c_fiber_enter(fiber_name, size_of(fiber_name))
    end subroutine

    ! ---- Zones ----------------------------------------------------------------------------------

    integer(c_int64_t) function tracy_alloc_srcloc(line, source, function_name, zone_name, color)
        integer(c_int32_t), intent(in) :: line
        character(kind=c_char, len=*), intent(in) :: source, function_name
        character(kind=c_char, len=*), intent(in), optional :: zone_name
        integer(c_int32_t), intent(in), optional :: color
        if (present(zone_name)) then
            tracy_alloc_srcloc = named(zone_name)
        else
            tracy_alloc_srcloc = named("")
        end if
    contains
        integer(c_int64_t) function named(name)
            character(kind=c_char, len=*), intent(in) :: name
            named = c_alloc_srcloc(line, source, size_of(source), function_name, &
                                   size_of(function_name), name, size_of(name), or_zero(color))
        end function
    end function

    type(tracy_c_zone_context) function begin_allocated(srcloc, depth, active) result(ctx)
        integer(c_int64_t), intent(in) :: srcloc
        integer(c_int32_t), intent(in), optional :: depth
        logical, intent(in), optional :: active
        if (or_zero(depth) > 0) call c_skip_frame()
        ctx = transfer(c_begin_alloc(srcloc, or_zero(depth), or_true(active)), ctx)
    end function

    type(tracy_c_zone_context) function begin_allocated_if(srcloc, depth, active) result(ctx)
        integer(c_int64_t), intent(in) :: srcloc
        integer(c_int32_t), intent(in), optional :: depth
        logical(c_bool), intent(in) :: active
        if (or_zero(depth) > 0) call c_skip_frame()
        ctx = transfer(c_begin_alloc(srcloc, or_zero(depth), or_true(logical(active))), ctx)
    end function

    type(tracy_c_zone_context) function begin_static(srcloc, depth, active) result(ctx)
        type(tracy_source_location_data), intent(in) :: srcloc
        integer(c_int32_t), intent(in), optional :: depth
        logical, intent(in), optional :: active
        if (or_zero(depth) > 0) call c_skip_frame()
        ctx = transfer(c_begin(srcloc, or_zero(depth), or_true(active)), ctx)
    end function

    type(tracy_c_zone_context) function begin_static_if(srcloc, depth, active) result(ctx)
        type(tracy_source_location_data), intent(in) :: srcloc
        integer(c_int32_t), intent(in), optional :: depth
        logical(c_bool), intent(in) :: active
        if (or_zero(depth) > 0) call c_skip_frame()
        ctx = transfer(c_begin(srcloc, or_zero(depth), or_true(logical(active))), ctx)
    end function

    subroutine tracy_zone_set_properties(ctx, text, name, color, value)
        type(tracy_c_zone_context), intent(in) :: ctx
        character(kind=c_char, len=*), intent(in), optional :: text, name
        integer(c_int32_t), intent(in), optional :: color
        integer(c_int64_t), intent(in), optional :: value
        if (present(text)) call c_zone_text(ctx, text, size_of(text))
        if (present(name)) call c_zone_name(ctx, name, size_of(name))
        if (present(color)) call c_zone_color(ctx, color)
        if (present(value)) call c_zone_value(ctx, value)
    end subroutine

    ! ---- Frames and plots -----------------------------------------------------------------------

    subroutine tracy_frame_mark(name)
        character(kind=c_char, len=*), intent(in), optional :: name
        character(kind=c_char, len=NAME_SIZE), target :: buffer
        call c_frame_mark(name_in(buffer, name))
    end subroutine

    subroutine tracy_frame_start(name)
        character(kind=c_char, len=*), intent(in), optional :: name
        character(kind=c_char, len=NAME_SIZE), target :: buffer
        call c_frame_begin(name_in(buffer, name))
    end subroutine

    subroutine tracy_frame_end(name)
        character(kind=c_char, len=*), intent(in), optional :: name
        character(kind=c_char, len=NAME_SIZE), target :: buffer
        call c_frame_end(name_in(buffer, name))
    end subroutine

    subroutine tracy_image(image, w, h, offset, flip)
        type(c_ptr), intent(in) :: image
        integer(c_int16_t), intent(in) :: w, h
        integer(c_int8_t), intent(in), optional :: offset
        class(*), intent(in), optional :: flip
        integer(c_int8_t) :: frames_ago
        frames_ago = 0
        if (present(offset)) frames_ago = offset
        call c_frame_image(image, w, h, frames_ago, flag(flip, 0))
    end subroutine

    subroutine plot_int32(name, val)
        character(kind=c_char, len=*), intent(in) :: name
        integer(c_int32_t), intent(in) :: val
        call c_plot_int(terminated(name), int(val, c_int64_t))
    end subroutine

    subroutine plot_int64(name, val)
        character(kind=c_char, len=*), intent(in) :: name
        integer(c_int64_t), intent(in) :: val
        call c_plot_int(terminated(name), val)
    end subroutine

    subroutine plot_float(name, val)
        character(kind=c_char, len=*), intent(in) :: name
        real(c_float), intent(in) :: val
        call c_plot(terminated(name), real(val, c_double))
    end subroutine

    subroutine plot_double(name, val)
        character(kind=c_char, len=*), intent(in) :: name
        real(c_double), intent(in) :: val
        call c_plot(terminated(name), val)
    end subroutine

    subroutine tracy_plot_config(name, type, step, fill, color)
        character(kind=c_char, len=*), intent(in) :: name
        integer(c_int32_t), intent(in), optional :: type, color
        class(*), intent(in), optional :: step, fill
        call c_plot_config(terminated(name), or_zero(type), flag(step, 0), flag(fill, 1), &
                           or_zero(color))
    end subroutine

    ! ---- Messages and memory --------------------------------------------------------------------

    subroutine tracy_message(msg, color, depth)
        character(kind=c_char, len=*), intent(in) :: msg
        integer(c_int32_t), intent(in), optional :: color, depth
        if (or_zero(depth) > 0) call c_skip_frame()
        call c_message(msg, size_of(msg), SEVERITY_INFO, or_zero(color), or_zero(depth))
    end subroutine

    subroutine tracy_appinfo(info)
        character(kind=c_char, len=*), intent(in) :: info
        call c_app_info(info, size_of(info))
    end subroutine

    subroutine tracy_memory_alloc(ptr, size, name, depth)
        type(c_ptr), intent(in) :: ptr
        integer(c_size_t), intent(in) :: size
        character(kind=c_char, len=*), intent(in), optional :: name
        integer(c_int32_t), intent(in), optional :: depth
        character(kind=c_char, len=NAME_SIZE), target :: buffer
        if (or_zero(depth) > 0) call c_skip_frame()
        call c_alloc(name_in(buffer, name), ptr, size, or_zero(depth))
    end subroutine

    subroutine tracy_memory_free(ptr, name, depth)
        type(c_ptr), intent(in) :: ptr
        character(kind=c_char, len=*), intent(in), optional :: name
        integer(c_int32_t), intent(in), optional :: depth
        character(kind=c_char, len=NAME_SIZE), target :: buffer
        if (or_zero(depth) > 0) call c_skip_frame()
        call c_free(name_in(buffer, name), ptr, or_zero(depth))
    end subroutine

    subroutine tracy_memory_discard(name, depth)
        character(kind=c_char, len=*), intent(in) :: name
        integer(c_int32_t), intent(in), optional :: depth
        call c_discard(terminated(name), 0, or_zero(depth))
    end subroutine

    ! ---- GPU zones ------------------------------------------------------------------------------

    ! The bits of an id from 0 to 65535.
    elemental integer(c_int16_t) function tracy_gpu_query_id(id)
        integer, intent(in) :: id
        tracy_gpu_query_id = int(modulo(id + 32768, 65536) - 32768, c_int16_t)
    end function

    ! The bits of an id from 0 to 255.
    elemental integer(c_int8_t) function tracy_gpu_context_id(id)
        integer, intent(in) :: id
        tracy_gpu_context_id = int(modulo(id + 128, 256) - 128, c_int8_t)
    end function

    subroutine name_gpu_context(context, name)
        integer(c_int8_t), intent(in) :: context
        character(kind=c_char, len=*), target, intent(in) :: name
        integer(c_int16_t) :: size
        size = int(min(size_of(name), NAME_SIZE - 1_c_size_t), c_int16_t)
        call c_gpu_context_name(tracy_gpu_context_name_data(context, c_loc(name), size))
    end subroutine
end module
