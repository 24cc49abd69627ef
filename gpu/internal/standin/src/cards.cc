// Devices, contexts and errors, and the knobs that tests turn.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <algorithm>
#include <utility>

#include "state.h"

CUctx_st cards[MAX_CARDS];
std::mutex driverLock;
static pthread_key_t currentContext;

long long& setting(const std::string& name) {
    static std::map<std::string, long long> settings{{"cards", 1}, {"memory", 4ll << 30}, {"capability", 90}, {"multiprocessors", 2}};
    return settings[name];
}

// A card's own value, if it has one.
static long long settingOn(CUdevice device, const std::string& name) {
    long long own = setting(name + " on " + std::to_string(device));
    return own ? own : setting(name);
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
    if (const char* kernel = getenv("FV_STANDIN_WRONG")) setting(std::string("wrong ") + kernel) = -1;
    if (const char* visible = getenv("CUDA_VISIBLE_DEVICES")) {
        std::string list = visible;
        if (list.empty() || list[0] == '-') return CUDA_ERROR_NO_DEVICE;
        setting("cards") = std::min<int>(1 + std::count(list.begin(), list.end(), ','), MAX_CARDS);
    }
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
    std::lock_guard lock(driverLock);
    return *version = CUDA_VERSION + setting("newer"), CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid* id, CUdevice device) {
    return onCard(device, [&](auto&) { memset(id, device, sizeof *id); });
}

CUresult cuDeviceGetCount(int* count) { return onCard(0, [&](auto&) { *count = setting("cards"); }); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return onCard(ordinal, [&](auto&) { *device = ordinal; }); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) { return onCard(device, [&](auto&) { *bytes = setting("memory"); }); }
CUresult cuDeviceGetName(char* name, int size, CUdevice device) { return onCard(device, [&](auto&) { snprintf(name, size, "stand-in"); }); }

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
    *value = -1;
    CUresult status = onCard(device, [&](auto&) {
        if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) *value = settingOn(device, "capability") / 10;
        if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) *value = settingOn(device, "capability") % 10;
        if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *value = setting("multiprocessors");
        // An H100 SXM's.
        if (attribute == CU_DEVICE_ATTRIBUTE_CLOCK_RATE) *value = 1980000;
        if (attribute == CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *value = 2619000;
        if (attribute == CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) *value = 5120;
    });
    return status || *value >= 0 ? status : refuse(CUDA_ERROR_NOT_SUPPORTED, "unknown device attribute");
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
    if (std::lock_guard lock(driverLock); int status = settingOn(device, "context-error")) return CUresult(status);
    return onCard(device, [&](CUctx_st& card) { card.retained++, setting("contexts")++, *context = &card; });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    return onCard(device, [&](CUctx_st& card) {
        setting("contexts")--;
        if (--card.retained > 0) return;
        // After a fault nothing can be freed by hand, so what is left is no leak.
        if (!card.fault) setting("leaks") += card.memory.size() + card.pinned.size() + card.streams.size() + card.events.size() + card.modules.size();
        freeAll(&card);
        for (CUstream stream : card.streams) delete stream;
        for (CUevent event : card.events) delete event;
        for (CUmodule module : card.modules) delete module;
        card = {};
    });
}

CUresult cuCtxGetCurrent(CUcontext* context) { return *context = (CUcontext)pthread_getspecific(currentContext), CUDA_SUCCESS; }

CUresult cuCtxSetCurrent(CUcontext context) {
    pthread_setspecific(currentContext, context);
    return CUDA_SUCCESS;
}

struct Description {
    const char *name, *text;
};

#define DESCRIBE(name, text) {CUDA_ERROR_##name, {"CUDA_ERROR_" #name, text}}

static CUresult describe(CUresult code, const char* Description::*part, const char** out) {
    static const std::map<CUresult, Description> known{
        DESCRIBE(DEVICE_UNAVAILABLE, "the card is busy"),
        DESCRIBE(ECC_UNCORRECTABLE, "a memory error"),
        DESCRIBE(INVALID_PTX, "bad PTX"),
        DESCRIBE(LAUNCH_FAILED, "a kernel failed"),
        DESCRIBE(LAUNCH_OUT_OF_RESOURCES, "too few resources"),
    };
    *out = known.count(code) ? known.at(code).*part : nullptr;
    return *out ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult code, const char** name) { return describe(code, &Description::name, name); }
CUresult cuGetErrorString(CUresult code, const char** text) { return describe(code, &Description::text, text); }
