/* MASVM_CLONES compiles a function for several vector widths; the loader picks the CPU's best. */
#ifndef MASVM_CLONES_H
#define MASVM_CLONES_H

#include <stdlib.h> /* defines __GLIBC__, whose loader does the picking */

#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__)
#define MASVM_CLONES __attribute__((target_clones("avx512f", "avx2", "default"), unused))
#else
#define MASVM_CLONES
#endif

#endif
