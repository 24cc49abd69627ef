// Modules and launches. A kernel runs as it was translated when this library was built.
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <sstream>

#include "fibers.h"
#include "state.h"

static constexpr unsigned MAX_THREADS = 1024;

static std::map<std::string, Compiled>& registry() {
    static std::map<std::string, Compiled> kernels;
    return kernels;
}

bool registerKernel(const char* name, const char* parameters, void (*call)(const uint64_t*)) {
    return registry().emplace(name, Compiled{parameters, call}).second;
}

// Reads one entry: its name, parameters and launch bounds, and the shared arrays in its body.
static CUresult loadEntry(const std::string& text, CUcontext context, CUmod_st& module) {
    std::string name = text.substr(0, text.find('('));
    auto compiled = registry().find(name);
    if (compiled == registry().end()) return refuse(CUDA_ERROR_INVALID_PTX, name + " is newer than the stand-in");
    std::string declared;
    std::vector<bool> pointers;
    unsigned maxThreads = MAX_THREADS, sharedBytes = 0, bytes;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        char type[4];
        if (sscanf(line.c_str(), " .param .%3s", type) == 1) declared += type, pointers.push_back(!strcmp(type, "u64"));
        if (sscanf(line.c_str(), " .shared %*[^[][%u]", &bytes) == 1) sharedBytes += (bytes + 15) / 16 * 16;
        sscanf(line.c_str(), " .maxntid %u", &maxThreads);
    }
    if (declared != compiled->second.parameters) return refuse(CUDA_ERROR_INVALID_PTX, name + " has changed since the stand-in was built");
    if (sharedBytes > MAX_SHARED_BYTES || maxThreads > MAX_THREADS) return refuse(CUDA_ERROR_INVALID_PTX, name + " exceeds a card's limits");
    module.functions[name] = {context, name, compiled->second, pointers, maxThreads, sharedBytes};
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* loaded, const void* image) {
    return inContext([&](CUcontext context) {
        const std::string ptx = (const char*)image, marker = ".entry ";
        if (ptx.rfind("\177ELF", 0) == 0) return refuse(CUDA_ERROR_NO_BINARY_FOR_GPU, "machine code is not emulated");
        int target = 0;
        sscanf(ptx.c_str() + std::min(ptx.find(".target "), ptx.size()), ".target sm_%d", &target);
        if (target == 0 || target > setting("capability")) return refuse(CUDA_ERROR_INVALID_PTX, "the PTX is not for this card");
        CUmod_st module;
        for (size_t at = ptx.find(marker), next; at != ptx.npos; at = next) {
            at += marker.size(), next = ptx.find(marker, at);
            if (CUresult status = loadEntry(ptx.substr(at, next - at), context, module)) return status;
        }
        if (countDown("refuse")) return CUDA_ERROR_INVALID_PTX;
        context->modules.insert(*loaded = new CUmod_st(module));
        return CUDA_SUCCESS;
    });
}

CUresult cuModuleUnload(CUmodule module) {
    return inContext([&](CUcontext context) {
        if (!context->modules.erase(module)) return refuse(CUDA_ERROR_INVALID_HANDLE, "not a module of this context");
        delete module;
        return CUDA_SUCCESS;
    });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
    return inContext([&](CUcontext) {
        if (!module->functions.count(name)) return CUDA_ERROR_NOT_FOUND;
        return *function = &module->functions[name], CUDA_SUCCESS;
    });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) return refuse(CUDA_ERROR_NOT_SUPPORTED, "unknown function attribute");
    return *value = function->maxThreads, CUDA_SUCCESS;
}

// A pointer must be null or on this card, and a number must leave its high bytes clear.
static CUresult checkArguments(CUcontext context, CUfunction function, const std::vector<uint64_t>& args) {
    for (size_t i = 0; i < args.size(); i++) {
        if (function->pointers[i] ? args[i] && !holds(context->memory, args[i], 1) : args[i] >> 32)
            return refuse(CUDA_ERROR_ILLEGAL_ADDRESS, function->name + ": argument " + std::to_string(i) + " does not suit its parameter");
    }
    return CUDA_SUCCESS;
}

// A copy of the allocations that a launch's arguments point into.
typedef std::map<float*, std::vector<float>> Snapshot;

static Snapshot snapshot(CUcontext context, CUfunction function, const std::vector<uint64_t>& args) {
    Snapshot copies;
    for (size_t i = 0; i < args.size(); i++) {
        if (!function->pointers[i] || !args[i]) continue;
        auto& [start, allocation] = *--context->memory.upper_bound(args[i]);
        copies[(float*)start].assign((float*)start, (float*)start + allocation.bytes / sizeof(float));
    }
    return copies;
}

// Makes every third float that a kernel wrote a tenth too large. Counts and indices are too small to pass for floats.
static void spoil(const Snapshot& before) {
    for (auto& [now, old] : before)
        for (size_t i = 0; i < old.size(); i += 3)
            if (now[i] != old[i] && fabsf(now[i]) > 1e-9f && fabsf(now[i]) < 1e9f) now[i] *= 1.1f;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned gridY, unsigned gridZ, unsigned threads, unsigned blockY,
                        unsigned blockZ, unsigned dynamicShared, CUstream stream, void** pointers, void**) {
    if (!function) return refuse(CUDA_ERROR_INVALID_HANDLE, "no such kernel");
    if (gridY != 1 || gridZ != 1 || blockY != 1 || blockZ != 1 || threads % 32 || dynamicShared)
        return refuse(CUDA_ERROR_NOT_SUPPORTED, function->name + ": only flat grids of whole warps, with static shared memory, are emulated");
    if (blocks == 0 || blocks > INT_MAX || threads == 0 || threads > function->maxThreads)
        return refuse(CUDA_ERROR_INVALID_VALUE, function->name + ": grid or block out of range");
    std::vector<uint64_t> args;
    for (size_t i = 0; i < function->pointers.size(); i++) {
        // The call gives no count, but gorgonia/cu puts the arguments side by side.
        if (pointers[i] != (uint64_t*)pointers[0] + i) return refuse(CUDA_ERROR_INVALID_VALUE, function->name + ": too few arguments");
        args.push_back(*(uint64_t*)pointers[i]);
    }
    auto check = [=](CUcontext context) {
        if (function->context != context) return refuse(CUDA_ERROR_INVALID_HANDLE, function->name + " was loaded on another card");
        return checkArguments(context, function, args);
    };
    return enqueue(stream, check, [=](CUcontext context) {
        if (CUresult status = check(context)) return status;
        setting("launches" + std::to_string(context - cards))++;
        setting("launches of " + function->name)++;
        auto planted = [&](const char* kind) { return setting(kind + function->name) >> (context - cards) & 1; };
        if (planted("crash ")) return CUDA_ERROR_LAUNCH_FAILED;
        Snapshot before = planted("wrong ") ? snapshot(context, function, args) : Snapshot();
        const char* fault = runGrid(blocks, threads, function->sharedBytes, Order(setting("order")), function->compiled.call, args.data());
        spoil(before);
        return fault ? refuse(CUDA_ERROR_LAUNCH_FAILED, function->name + ": " + fault) : CUDA_SUCCESS;
    });
}
