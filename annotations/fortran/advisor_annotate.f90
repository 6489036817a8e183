! Advisor's annotations in standard Fortran 2018. They call the collector that INTEL_LIBITTNOTIFY64
! names, as `tandem record` does, and do nothing without one.
module advisor_annotate
    use, intrinsic :: iso_c_binding
    implicit none
    private

    public :: annotate_site_begin, annotate_site_end
    public :: annotate_task_begin, annotate_task_end, annotate_iteration_task
    public :: annotate_lock_acquire, annotate_lock_release
    public :: annotate_disable_observation_push, annotate_disable_observation_pop
    public :: annotate_disable_collection_push, annotate_disable_collection_pop
    public :: annotate_aggregate_task
    public :: annotate_induction_uses, annotate_reduction_uses
    public :: annotate_observe_uses, annotate_clear_uses

    enum, bind(c)
        enumerator :: site_begin = 1, site_end, task_begin, task_end, iteration_task
        enumerator :: lock_acquire, lock_release, disable_push, disable_pop, aggregate_task
        enumerator :: induction_uses, reduction_uses, observe_uses, clear_uses
    end enum
    character(*), parameter :: symbols(clear_uses) = [character(16) :: &
        'site_beginAL', 'site_end_2', 'task_beginAL', 'task_end_2', 'iteration_taskAL', &
        'lock_acquire_2', 'lock_release_2', 'disable_push', 'disable_pop', 'aggregate_task', &
        'induction_uses', 'reduction_uses', 'observe_uses', 'clear_uses']
    integer, parameter :: observation = 0, collection = 1

    type(c_funptr), save :: entries(clear_uses) = c_null_funptr
    integer(c_int), save :: once = 0 ! a pthread_once_t

    interface
        type(c_ptr) function dlopen(path, flags) bind(c)
            import
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int), value :: flags
        end function
        type(c_funptr) function dlsym(library, name) bind(c)
            import
            type(c_ptr), value :: library
            character(kind=c_char), intent(in) :: name(*)
        end function
        integer(c_int) function pthread_once(control, routine) bind(c)
            import
            integer(c_int), intent(inout) :: control
            type(c_funptr), value :: routine
        end function
    end interface

    ! Every entry takes at most two words, and ignores those that it does not need.
    abstract interface
        subroutine model_entry(first, second) bind(c)
            import
            integer(c_intptr_t), value :: first, second
        end subroutine
    end interface

contains

    subroutine load() bind(c, name='')
        integer(c_int), parameter :: rtld_lazy = 1
        character(4096) :: path
        type(c_ptr) :: library
        integer :: status, i
        call get_environment_variable('INTEL_LIBITTNOTIFY64', path, status=status)
        if (status /= 0 .or. path == '') return
        library = dlopen(trim(path)//c_null_char, rtld_lazy)
        if (.not. c_associated(library)) return
        do i = 1, size(symbols)
            entries(i) = dlsym(library, '__itt_model_'//trim(symbols(i))//c_null_char)
        end do
    end subroutine

    subroutine pass(which, first, second)
        integer, intent(in) :: which
        integer(c_intptr_t), intent(in) :: first, second
        procedure(model_entry), pointer :: routine
        if (pthread_once(once, c_funloc(load)) /= 0) return
        if (.not. c_associated(entries(which))) return
        call c_f_procpointer(entries(which), routine)
        call routine(first, second)
    end subroutine

    subroutine pass_number(which, number)
        integer, intent(in) :: which, number
        call pass(which, int(number, c_intptr_t), 0_c_intptr_t)
    end subroutine

    integer(c_intptr_t) function address_of(variable)
        type(*), dimension(..), target, intent(in) :: variable
        address_of = transfer(c_loc(variable), address_of)
    end function

    subroutine pass_name(which, name)
        integer, intent(in) :: which
        character(*), target, intent(in) :: name
        call pass(which, address_of(name), len_trim(name, c_intptr_t))
    end subroutine

    subroutine pass_storage(which, variable)
        integer, intent(in) :: which
        class(*), dimension(..), target, intent(in) :: variable
        call pass(which, address_of(variable), &
                  storage_size(variable, c_intptr_t)/8*size(variable, kind=c_intptr_t))
    end subroutine

    subroutine annotate_site_begin(name)
        character(*), intent(in) :: name
        call pass_name(site_begin, name)
    end subroutine

    subroutine annotate_site_end()
        call pass_number(site_end, 0)
    end subroutine

    subroutine annotate_task_begin(name)
        character(*), intent(in) :: name
        call pass_name(task_begin, name)
    end subroutine

    subroutine annotate_task_end()
        call pass_number(task_end, 0)
    end subroutine

    ! Ends the last iteration's task and begins the next. The site's end ends the last one.
    subroutine annotate_iteration_task(name)
        character(*), intent(in) :: name
        call pass_name(iteration_task, name)
    end subroutine

    subroutine annotate_lock_acquire(address)
        integer, intent(in) :: address
        call pass_number(lock_acquire, address)
    end subroutine

    subroutine annotate_lock_release(address)
        integer, intent(in) :: address
        call pass_number(lock_release, address)
    end subroutine

    subroutine annotate_disable_observation_push()
        call pass_number(disable_push, observation)
    end subroutine

    subroutine annotate_disable_observation_pop()
        call pass_number(disable_pop, 0)
    end subroutine

    subroutine annotate_disable_collection_push()
        call pass_number(disable_push, collection)
    end subroutine

    subroutine annotate_disable_collection_pop()
        call pass_number(disable_pop, 0)
    end subroutine

    subroutine annotate_aggregate_task(count)
        integer, intent(in) :: count
        call pass_number(aggregate_task, count)
    end subroutine

    ! These take a scalar or a contiguous array, of any type and kind.
    subroutine annotate_induction_uses(variable)
        class(*), dimension(..), target, intent(in) :: variable
        call pass_storage(induction_uses, variable)
    end subroutine

    subroutine annotate_reduction_uses(variable)
        class(*), dimension(..), target, intent(in) :: variable
        call pass_storage(reduction_uses, variable)
    end subroutine

    subroutine annotate_observe_uses(variable)
        class(*), dimension(..), target, intent(in) :: variable
        call pass_storage(observe_uses, variable)
    end subroutine

    subroutine annotate_clear_uses(variable)
        class(*), dimension(..), target, intent(in) :: variable
        call pass_storage(clear_uses, variable)
    end subroutine

end module
