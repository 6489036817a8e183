! Calls MPI through both of its Fortran modules.
subroutine modern(rank, ranks)
    use mpi_f08
    integer, intent(in) :: rank, ranks
    integer :: from, left
    left = mod(rank + ranks - 1, ranks)
    call MPI_Sendrecv(rank, 1, MPI_INTEGER, mod(rank + 1, ranks), 0, from, 1, MPI_INTEGER, left, 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    if (from /= left) error stop 1
    call MPI_Barrier(MPI_COMM_WORLD)
end subroutine

program ranks_meet
    use mpi
    integer :: rank, ranks, total, error
    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    error = 1
    call MPI_Allreduce(1, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    if (total /= ranks .or. error /= 0) error stop 2
    call modern(rank, ranks)
    call MPI_Finalize(error)
end program
