//go:build cuda && cgo && linux && amd64

/* Defines each driver function as a jump through a slot, so that the program
   starts without libcuda. The symbols are hidden: they serve only this program's
   own code, and never stand in front of the real driver for other libraries. */
#include <cuda.h>
#include <dlfcn.h>
#include <string.h>

#include "loader.h"

#define HIDDEN __attribute__((visibility("hidden")))
/* Two steps, so that cuda.h's versioned names (cuMemAlloc_v2) apply. */
#define QUOTE(name) #name
#define SYMBOL(name) QUOTE(name)

static CUresult unavailable(void) { return CUDA_ERROR_NOT_INITIALIZED; }

#define FUNCTION(name)                                               \
    HIDDEN __attribute__((used)) void *fv_slot_##name = unavailable; \
    __asm__(".pushsection .text\n"                                   \
            ".globl " SYMBOL(name) "\n"                              \
            ".hidden " SYMBOL(name) "\n"                             \
            ".type " SYMBOL(name) ", @function\n"                    \
            SYMBOL(name) ": jmp *fv_slot_" #name "(%rip)\n"          \
            ".popsection\n");
#include "functions.h"
#undef FUNCTION

/* gorgonia.org/cu calls this as the program starts, and exits if it fails. */
HIDDEN CUresult cuInit(unsigned int flags) {
    (void)flags;
    return CUDA_SUCCESS;
}

static CUresult (*real_init)(unsigned int);

char *fv_open_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW), *found;
    if (!library || !(real_init = dlsym(library, "cuInit"))) return strdup(dlerror());
#define FUNCTION(name) \
    if ((found = dlsym(library, SYMBOL(name)))) fv_slot_##name = found;
#include "functions.h"
    return NULL;
}

CUresult fv_start_driver(void) { return real_init(0); }
