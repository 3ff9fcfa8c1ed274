// What ONNX Runtime finds in the library: a factory of providers for the CPU.

#include "provider/Provider.h"

#include <algorithm>
#include <cstdio>

namespace oc::provider {

/// The installed tree or build folder, whose `lib` holds this library.
static fs::path findPrefix() {
  Dl_info library{};
  if (!dladdr(reinterpret_cast<void *>(findPrefix), &library))
    throw Error("the provider cannot find its own file");
  return fs::canonical(library.dli_fname).parent_path().parent_path();
}

namespace {
struct Factory : OrtEpFactory {
  Factory();

  /// It is found at once, since a relative path holds only in this folder.
  fs::path prefix = findPrefix();
};
} // namespace

static OrtStatus *offerCpu(OrtEpFactory *factory,
                           const OrtHardwareDevice *const *devices,
                           size_t count, OrtEpDevice **offers, size_t room,
                           size_t *offered) noexcept {
  std::span all(devices, count);
  auto cpu = std::ranges::find(all, OrtHardwareDeviceType_CPU,
                               Ort::GetApi().HardwareDevice_Type);
  *offered = cpu != all.end() && room > 0;
  return *offered ? Ort::GetEpApi().CreateEpDevice(factory, *cpu, nullptr,
                                                   nullptr, offers)
                  : nullptr;
}

static OrtStatus *createProvider(OrtEpFactory *factory,
                                 const OrtHardwareDevice *const *,
                                 const OrtKeyValuePairs *const *, size_t,
                                 const OrtSessionOptions *session,
                                 const OrtLogger *logger,
                                 OrtEp **provider) noexcept {
  return toStatus([&] {
    *provider = new Provider(static_cast<Factory *>(factory)->prefix,
                             readOptions(*session), *logger);
  });
}

Factory::Factory() : OrtEpFactory{.ort_version_supported = pluginApiVersion} {
  GetName = [](auto *) noexcept { return providerName; };
  GetVendor = [](auto *) noexcept { return "onnx-compile"; };
  GetVendorId = [](auto *) noexcept { return uint32_t(0); };
  GetVersion = [](auto *) noexcept { return OC_VERSION; };
  GetSupportedDevices = offerCpu;
  CreateEp = createProvider;
  ReleaseEp = [](auto *, OrtEp *provider) noexcept {
    delete static_cast<Provider *>(provider);
  };
  // Tensors are in the host's own memory. It asks for these all the same.
  IsStreamAware = [](auto *) noexcept { return false; };
  CreateDataTransfer = [](auto *, auto **transfer) noexcept -> OrtStatus * {
    *transfer = nullptr;
    return nullptr;
  };
  CreateAllocator = [](auto *, auto *, auto *,
                       auto **allocator) noexcept -> OrtStatus * {
    *allocator = nullptr;
    return nullptr;
  };
  ReleaseAllocator = [](auto *, auto *) noexcept {};
}

extern "C" OrtStatus *CreateEpFactories(const char *, const OrtApiBase *host,
                                        const OrtLogger *,
                                        OrtEpFactory **factories, size_t room,
                                        size_t *count) noexcept {
  auto &[major, minor, patch] = hostVersion;
  std::sscanf(host->GetVersionString(), "%u.%u.%u", &major, &minor, &patch);
  if (hostVersion < since::plugins)
    return host->GetApi(1)->CreateStatus(
        ORT_FAIL, "onnx-compile's provider needs ONNX Runtime 1.23 or newer");
  bool isOlder = hostVersion < Version{1, ORT_API_VERSION};
  Ort::InitApi(host->GetApi(isOlder ? minor : ORT_API_VERSION));
  return toStatus([&] {
    *count = 0;
    if (room > 0)
      factories[(*count)++] = new Factory;
  });
}

extern "C" OrtStatus *ReleaseEpFactory(OrtEpFactory *factory) noexcept {
  delete static_cast<Factory *>(factory);
  return nullptr;
}

} // namespace oc::provider
