cdef enum:
    MOST_BUFFERS = 64


cdef struct Buffer:
    void** owner
    void* start
    size_t size


cdef class Runtime:
    cdef object poll
    cdef double unpolled
    cdef Buffer buffers[MOST_BUFFERS]
    cdef int buffer_count

    cdef int reserve(self, void* owner, size_t size, bint keep=*) except -1 nogil
    cdef int spend(self, double work) except -1 nogil
    cdef int check_in(self) except -1
    cdef int fail(self, const char* reason) except -1 nogil
