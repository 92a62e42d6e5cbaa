"""What every solver needs while it runs without the GIL: memory, interrupts and errors."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy


cdef extern from *:
    """
    /* Padding would hide small overruns from the address sanitizer. */
    #ifdef __SANITIZE_ADDRESS__
    #define ALIGNMENT 1
    #else
    #define ALIGNMENT 64
    #endif
    """
    const size_t ALIGNMENT

cdef double WORK_BETWEEN_POLLS = 5e7


class SolverError(RuntimeError):
    """A solve could not be certified as optimal."""


cdef class Runtime:
    def __dealloc__(self):
        cdef int k
        for k in range(self.buffer_count):
            free(self.buffers[k].start)

    cdef int reserve(self, void* owner, size_t size, bint keep=True) except -1 nogil:
        """Grow the array whose pointer is at `owner`. What it does not `keep` is zero."""
        cdef Buffer* buffer = self.buffers
        while buffer < self.buffers + self.buffer_count and buffer.owner != owner:
            buffer += 1
        if buffer == self.buffers + MOST_BUFFERS:
            return self.fail("it ran out of buffers")
        if buffer.start != NULL and size <= buffer.size:
            return 0
        cdef char* start = <char*>calloc(max(size + ALIGNMENT - 1, 1), 1)
        if start == NULL:
            with gil:
                raise MemoryError(f"the solver could not allocate {size / 1e9:.2g} GB")
        cdef char* aligned = start + (ALIGNMENT - <size_t>start % ALIGNMENT) % ALIGNMENT
        if buffer.start == NULL:
            self.buffer_count += 1
        else:
            memcpy(aligned, buffer.owner[0], keep * buffer.size)
            free(buffer.start)
        buffer[0] = Buffer(<void**>owner, start, size)
        buffer.owner[0] = aligned
        return 0

    cdef int spend(self, double work) except -1 nogil:
        """Count multiplications, and let Python interrupt after every few milliseconds' worth."""
        self.unpolled += work
        if self.unpolled > WORK_BETWEEN_POLLS:
            self.unpolled = 0
            with gil:
                self.check_in()
        return 0

    cdef int check_in(self) except -1:
        PyErr_CheckSignals()
        if self.poll is not None:
            self.poll()
        return 0

    cdef int fail(self, const char* reason) except -1 nogil:
        with gil:
            raise SolverError(
                f"The solver stopped without a certified optimum: {reason.decode('ascii')}. "
                "Look for columns that are almost copies of others, or weights far apart in size."
            )
