// Devices, contexts and streams, and the knobs that tests turn.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include <algorithm>

#include "state.h"

CUctx_st cards[MAX_CARDS];
std::mutex driverLock;
static pthread_key_t currentContext;

long long& setting(const std::string& name) {
    static std::map<std::string, long long> settings{{"cards", 1}, {"memory", 4ll << 30}, {"capability", 90}};
    return settings[name];
}

bool countDown(const char* name) { return setting(name) > 0 && --setting(name) == 0; }

CUresult refuse(CUresult code, const std::string& why) {
    fprintf(stderr, "stand-in driver: %s\n", why.c_str());
    return code;
}

CUresult inContext(const std::function<CUresult(CUcontext)>& call) {
    std::lock_guard lock(driverLock);
    CUcontext context = (CUcontext)pthread_getspecific(currentContext);
    if (!context || !context->retained) return refuse(CUDA_ERROR_INVALID_CONTEXT, "no context is current on this thread");
    return context->fault ? context->fault : call(context);
}

CUresult enqueue(CUstream stream, const std::function<CUresult(CUcontext)>& check, std::function<CUresult(CUcontext)> work) {
    return inContext([&](CUcontext context) {
        if (!context->streams.count(stream)) return refuse(CUDA_ERROR_INVALID_HANDLE, "not a stream of this context");
        if (CUresult status = check(context)) return status;
        if (countDown("refuse")) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
        stream->queue.push_back([=] { return work(context); });
        return CUDA_SUCCESS;
    });
}

static CUresult onCard(CUdevice device, const std::function<void(CUctx_st&)>& call) {
    std::lock_guard lock(driverLock);
    if (device < 0 || device >= setting("cards")) return CUDA_ERROR_INVALID_DEVICE;
    call(cards[device]);
    return CUDA_SUCCESS;
}

// Sets a knob or counter, and returns what it was.
extern "C" long long standinSwap(const char* name, long long value) {
    std::lock_guard lock(driverLock);
    return std::exchange(setting(name), value);
}

CUresult cuInit(unsigned) {
    pthread_key_create(&currentContext, nullptr);
    if (const char* visible = getenv("CUDA_VISIBLE_DEVICES")) {
        std::string list = visible;
        if (list.empty() || list[0] == '-') return CUDA_ERROR_NO_DEVICE;
        setting("cards") = std::min<int>(1 + std::count(list.begin(), list.end(), ','), MAX_CARDS);
    }
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* count) { return onCard(0, [&](auto&) { *count = setting("cards"); }); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return onCard(ordinal, [&](auto&) { *device = ordinal; }); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) { return onCard(device, [&](auto&) { *bytes = setting("memory"); }); }
CUresult cuDeviceGetName(char* name, int size, CUdevice device) { return onCard(device, [&](auto&) { snprintf(name, size, "stand-in"); }); }

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
    *value = -1;
    CUresult status = onCard(device, [&](auto&) {
        if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) *value = setting("capability") / 10;
        if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) *value = setting("capability") % 10;
        if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *value = 2;
    });
    return status || *value >= 0 ? status : refuse(CUDA_ERROR_NOT_SUPPORTED, "unknown device attribute");
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
    return onCard(device, [&](CUctx_st& card) { card.retained++, setting("contexts")++, *context = &card; });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    return onCard(device, [&](CUctx_st& card) {
        setting("contexts")--;
        if (--card.retained > 0) return;
        // After a fault nothing can be freed by hand, so what is left is no leak.
        if (!card.fault) setting("leaks") += card.memory.size() + card.pinned.size() + card.streams.size() + card.modules.size();
        freeAll(&card);
        for (CUstream stream : card.streams) delete stream;
        for (CUmodule module : card.modules) delete module;
        card = {};
    });
}

CUresult cuCtxSetCurrent(CUcontext context) {
    pthread_setspecific(currentContext, context);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
    return inContext([&](CUcontext context) {
        context->streams.insert(*stream = new CUstream_st);
        return CUDA_SUCCESS;
    });
}

CUresult cuStreamDestroy(CUstream stream) {
    return inContext([&](CUcontext context) {
        if (!context->streams.erase(stream)) return refuse(CUDA_ERROR_INVALID_HANDLE, "not a stream of this context");
        delete stream;
        return CUDA_SUCCESS;
    });
}

CUresult cuStreamSynchronize(CUstream stream) {
    return inContext([&](CUcontext context) {
        if (!context->streams.count(stream)) return refuse(CUDA_ERROR_INVALID_HANDLE, "not a stream of this context");
        for (; !stream->queue.empty() && !context->fault; stream->queue.pop_front())
            context->fault = countDown("fault") ? CUDA_ERROR_ECC_UNCORRECTABLE : stream->queue.front()();
        return context->fault;
    });
}
