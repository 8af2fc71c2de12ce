#include "gpu/cufile/errors.hpp"

#include <algorithm>
#include <array>
#include <system_error>

#include "gpu/cufile/abi.hpp"

namespace zj::cufile {
namespace {

struct Known {
  int code;
  std::string_view name;
  ErrorCode kind;
  std::string_view remedy;
};

constexpr std::string_view kSeeLog =
    "Look for the cause in cuFile's log; CUFILE_LOGGING_LEVEL=DEBUG makes it say more";
constexpr std::string_view kMatchVersions =
    "Install an nvidia-fs module that matches this cuFile, and check it with `gdscheck -p`";
constexpr std::string_view kCheckModule =
    "Look for nvidia-fs messages in `dmesg`, and reload the module";
constexpr std::string_view kCheckSettings =
    "Correct the value, in the call or in cufile.json; sizes are in KiB, in multiples of 4";
constexpr std::string_view kOtherFileSystem =
    "cuFile does not accept this file's file system or block device. It needs ext4 or XFS on "
    "NVMe, or a supported network file system, and in a container also /run/udev. Move the file, "
    "mount /run/udev, try cuFile 1.17 or later, or read it without cuFile";
constexpr std::string_view kRetryBatch =
    "Collect the batch's finished operations and try again, with no more than the parameter "
    "properties_io_batchsize allows";
constexpr std::string_view kRegisterLess =
    "Register less memory, or none: BAR1 (`nvidia-smi -q -d MEMORY`) and the parameter "
    "properties_max_device_pinned_mem_size_kb limit it";
constexpr std::string_view kSameContext =
    "Use the memory in the CUDA context that allocated it, while that context lives";

using enum ErrorCode;
constexpr auto kKnown = std::to_array<Known>({
    {5001, "CU_FILE_DRIVER_NOT_INITIALIZED", device,
     "Load the kernel module with `modprobe nvidia-fs`, or set allow_compat_mode in cufile.json"},
    {5002, "CU_FILE_DRIVER_INVALID_PROPS", invalid_argument, kCheckSettings},
    {5003, "CU_FILE_DRIVER_UNSUPPORTED_LIMIT", invalid_argument, kCheckSettings},
    {5004, "CU_FILE_DRIVER_VERSION_MISMATCH", device, kMatchVersions},
    {5005, "CU_FILE_DRIVER_VERSION_READ_ERROR", device, kMatchVersions},
    {5006, "CU_FILE_DRIVER_CLOSING", device, "Let transfers end before the driver is closed"},
    {5007, "CU_FILE_PLATFORM_NOT_SUPPORTED", device,
     "Run `gdscheck -p` to see what the machine lacks; an IOMMU or a virtual machine is usual"},
    {5008, "CU_FILE_IO_NOT_SUPPORTED", store, kOtherFileSystem},
    {5009, "CU_FILE_DEVICE_NOT_SUPPORTED", device,
     "DMA needs a data-centre or workstation GPU; on others, set allow_compat_mode in cufile.json"},
    {5010, "CU_FILE_NVFS_DRIVER_ERROR", device, kCheckModule},
    {5011, "CU_FILE_CUDA_DRIVER_ERROR", device,
     "Check that the GPU has free memory, that no earlier kernel failed, and that the NVIDIA "
     "driver is as new as this cuFile's CUDA version"},
    {5012, "CU_FILE_CUDA_POINTER_INVALID", invalid_argument,
     "Pass GPU memory that has not been freed"},
    {5013, "CU_FILE_CUDA_MEMORY_TYPE_INVALID", invalid_argument,
     "Use memory from cudaMalloc; managed and pooled memory may not qualify"},
    {5014, "CU_FILE_CUDA_POINTER_RANGE_ERROR", invalid_argument,
     "Keep the offset plus the size within one allocation"},
    {5015, "CU_FILE_CUDA_CONTEXT_MISMATCH", device, kSameContext},
    {5016, "CU_FILE_INVALID_MAPPING_SIZE", invalid_argument, kRegisterLess},
    {5017, "CU_FILE_INVALID_MAPPING_RANGE", invalid_argument,
     "Keep the offset plus the size within the registered buffer"},
    {5018, "CU_FILE_INVALID_FILE_TYPE", store, "Use a regular file"},
    {5019, "CU_FILE_INVALID_FILE_OPEN_FLAG", store,
     "Open the file without O_APPEND, O_NONBLOCK, O_NOATIME, O_NOFOLLOW, O_NOCTTY and O_TMPFILE"},
    {5020, "CU_FILE_DIO_NOT_SET", store,
     "Use a file system that has O_DIRECT, or cuFile 1.7 or later"},
    {5022, "CU_FILE_INVALID_VALUE", invalid_argument,
     "Check the sizes, offsets and values against cuFile's limits; its log names the one at fault"},
    {5023, "CU_FILE_MEMORY_ALREADY_REGISTERED", invalid_argument,
     "Use the registration that exists, or close it first"},
    {5024, "CU_FILE_MEMORY_NOT_REGISTERED", invalid_argument,
     "Pass the address that was registered, with an offset"},
    {5025, "CU_FILE_PERMISSION_DENIED", store,
     "Check the permissions of the file and of /dev/nvidia-fs*"},
    {5026, "CU_FILE_DRIVER_ALREADY_OPEN", invalid_argument,
     "Set parameters before the first use of cuFile, or close its driver first"},
    {5027, "CU_FILE_HANDLE_NOT_REGISTERED", store, kOtherFileSystem},
    {5028, "CU_FILE_HANDLE_ALREADY_REGISTERED", invalid_argument,
     "Use the registration that exists, or open the file again"},
    {5029, "CU_FILE_DEVICE_NOT_FOUND", device, "Check `nvidia-smi` and CUDA_VISIBLE_DEVICES"},
    {5030, "CU_FILE_INTERNAL_ERROR", device, kSeeLog},
    {5031, "CU_FILE_GETNEWFD_FAILED", store,
     "Raise the limit on open files (`ulimit -n`), and check that /proc is mounted"},
    {5033, "CU_FILE_NVFS_SETUP_ERROR", device, kCheckModule},
    {5034, "CU_FILE_IO_DISABLED", store,
     "Remove this mount or device from the denylist in cufile.json"},
    {5035, "CU_FILE_BATCH_SUBMIT_FAILED", store, kRetryBatch},
    {5036, "CU_FILE_GPU_MEMORY_PINNING_FAILED", out_of_memory, kRegisterLess},
    {5037, "CU_FILE_BATCH_FULL", invalid_argument, kRetryBatch},
    {5038, "CU_FILE_ASYNC_NOT_SUPPORTED", unsupported,
     "Use blocking calls, or a newer cuFile and NVIDIA driver"},
    {5039, "CU_FILE_INTERNAL_BATCH_SETUP_ERROR", device, kRetryBatch},
    {5040, "CU_FILE_INTERNAL_BATCH_SUBMIT_ERROR", device, kRetryBatch},
    {5041, "CU_FILE_INTERNAL_BATCH_GETSTATUS_ERROR", device, kSeeLog},
    {5042, "CU_FILE_INTERNAL_BATCH_CANCEL_ERROR", device, "Wait for the batch instead"},
    {5043, "CU_FILE_NOMEM_ERROR", out_of_memory,
     "Free some memory, or lower the parameter properties_max_device_cache_size_kb"},
    {5044, "CU_FILE_IO_ERROR", store, "Check the storage, its free space and `dmesg`"},
    {5045, "CU_FILE_INTERNAL_BUF_REGISTER_ERROR", device, kRegisterLess},
    {5046, "CU_FILE_HASH_OPR_ERROR", device, kSeeLog},
    {5047, "CU_FILE_INVALID_CONTEXT_ERROR", device, kSameContext},
    {5048, "CU_FILE_NVFS_INTERNAL_DRIVER_ERROR", device, kCheckModule},
    {5049, "CU_FILE_BATCH_NOCOMPAT_ERROR", unsupported,
     "Set allow_compat_mode in cufile.json, or keep the file where DMA works"},
    {5050, "CU_FILE_IO_MAX_ERROR", device, kSeeLog},
});

Known find(int code) {
  const auto* known = std::ranges::find(kKnown, code, &Known::code);
  return known != kKnown.end() ? *known : Known{code, "", device, ""};
}

}  // namespace

std::string_view error_name(int code) { return find(code).name; }

std::string_view error_remedy(int code) { return find(code).remedy; }

Error make_error(std::string_view action, int code, int cuda_status) {
  if (code < abi::kFirstError) {
    return {store, formatted("cuFile cannot {}: {}", action,
                             code > 0 ? std::generic_category().message(code) : "no cause given")};
  }
  const Known known = find(code);
  const bool from_cuda = code == abi::kCudaError && cuda_status != 0;
  return {known.kind, formatted("cuFile cannot {}: {} ({}){}. {}", action,
                                known.name.empty() ? "CU_FILE_UNKNOWN" : known.name, code,
                                from_cuda ? formatted(", CUDA error {}", cuda_status) : "",
                                known.remedy.empty() ? kSeeLog : known.remedy)};
}

}  // namespace zj::cufile
