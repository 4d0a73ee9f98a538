/* The chip table, visible devices, limits and peer access. */
#include "check.h"

static int64_t info(aclrtDevAttr attribute) {
    int64_t value = -1;
    OK(aclrtGetDeviceInfo(0, attribute, &value));
    return value;
}

static void default_machine(void) {
    uint32_t count = 0;
    aclrtRunMode mode = ACL_DEVICE;
    int64_t value = 0;
    OK(aclrtGetDeviceCount(&count));
    OK(aclrtGetRunMode(&mode));
    CHECK(count == 2 && mode == ACL_HOST && strcmp(aclrtGetSocName(), "Ascend910B1") == 0);
    EXPECT(info(ACL_DEV_ATTR_AICORE_CORE_NUM), 24);
    EXPECT(info(ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE), 64LL << 30);
    EXPECT(info(ACL_DEV_ATTR_NPU_ARCH), 2201);
    EXPECT(aclrtGetDeviceInfo(0, (aclrtDevAttr)7, &value), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclGetDeviceCapability(2, ACL_DEVICE_INFO_L2_SIZE, &value), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclrtSetDevice(-1), ACL_ERROR_RT_INVALID_DEVICEID);
}

static void small_chip_runs_out(void) {
    setenv("SOFTACL_SOC", "Ascend310P3", 1);
    EXPECT(info(ACL_DEV_ATTR_VECTOR_CORE_NUM), 7);
    OK(aclrtSetDevice(0));
    aclrtStream stream = NULL;
    aclrtEvent event = NULL;
    aclrtNotify notify = NULL;
    for (int made = 0; made < 1023; made++) {
        OK(aclrtCreateStream(&stream));
        OK(aclrtCreateEventWithFlag(&event, ACL_EVENT_SYNC));
        OK(aclrtCreateNotify(&notify, 0));
    }
    EXPECT(aclrtCreateStream(&stream), ACL_ERROR_RT_RESOURCE_ALLOC_FAIL);
    CHECK(message_has("EE1023"));
    EXPECT(aclrtCreateEventWithFlag(&event, ACL_EVENT_SYNC), ACL_ERROR_RT_NO_EVENT_RESOURCE);
    OK(aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC));
    OK(aclrtCreateNotify(&notify, 0));
    EXPECT(aclrtCreateNotify(&notify, 0), ACL_ERROR_RT_NO_NOTIFY_RESOURCE);
    OK(aclrtResetDevice(0));
    OK(aclrtSetDevice(0));
    uint32_t streams = 0, events = 0;
    OK(aclrtGetStreamAvailableNum(&streams));
    OK(aclrtGetEventAvailNum(&events));
    CHECK(streams == 1023 && events == 1023);
}

static void unknown_chip_is_named(void) {
    setenv("SOFTACL_SOC", "Ascend1", 1);
    EXPECT(aclInit(NULL), ACL_ERROR_RT_SOC_VERSION);
    CHECK(message_has("SOFTACL_SOC is \"Ascend1\""));
}

static void visible_devices_are_renumbered(void) {
    setenv("SOFTACL_DEVICES", "8", 1);
    setenv("ASCEND_RT_VISIBLE_DEVICES", "1,3,8", 1);
    int32_t id = -1;
    OK(aclrtGetLogicDevIdByUserDevId(1, &id));
    EXPECT(id, 3);
    OK(aclrtGetUserDevIdByLogicDevId(1, &id));
    EXPECT(id, 0);
    EXPECT(aclrtSetDevice(2), ACL_ERROR_RT_INVALID_DEVICEID);
}

static void no_visible_device(void) {
    setenv("ASCEND_RT_VISIBLE_DEVICES", "1,0", 1);
    uint32_t count = 0;
    EXPECT(aclrtGetDeviceCount(&count), ACL_ERROR_RT_NO_DEVICE);
    EXPECT(aclrtSetDevice(0), ACL_ERROR_RT_INVALID_DEVICEID);
}

static void copies_between_devices_need_peer_access(void) {
    OK(aclrtSetDevice(0));
    void *first = device_bytes(8);
    write_word(first, 7);
    EXPECT(aclrtDeviceEnablePeerAccess(0, 0), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclrtDeviceEnablePeerAccess(1, 1), ACL_ERROR_FEATURE_UNSUPPORTED);
    OK(aclrtDeviceEnablePeerAccess(1, 0));
    OK(aclrtSetDevice(1));
    void *second = device_bytes(8);
    EXPECT(aclrtMemcpy(second, 8, first, 8, ACL_MEMCPY_DEVICE_TO_DEVICE), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtDeviceEnablePeerAccess(0, 0));
    OK(aclrtMemcpy(second, 8, first, 8, ACL_MEMCPY_DEVICE_TO_DEVICE));
    EXPECT(read_word(second), 7);
    OK(aclrtDeviceDisablePeerAccess(0));
    int32_t status = -1;
    OK(aclrtDevicePeerAccessStatus(1, 0, &status));
    EXPECT(status, 0);
    EXPECT(aclrtMemcpyAsync(second, 8, first, 8, ACL_MEMCPY_DEVICE_TO_DEVICE, NULL), ACL_ERROR_RT_PARAM_INVALID);
}

static uint32_t cores_of_thread(void) {
    uint32_t cores = 0;
    OK(aclrtGetResInCurrentThread(ACL_RT_DEV_RES_CUBE_CORE, &cores));
    return cores;
}

static void core_limits_override_each_other(void) {
    EXPECT(aclrtSetDeviceResLimit(0, ACL_RT_DEV_RES_CUBE_CORE, 8), ACL_ERROR_RT_DEV_SETUP_ERROR);
    OK(aclrtSetDevice(0));
    aclrtStream stream = new_stream();
    EXPECT(aclrtSetDeviceResLimit(0, ACL_RT_DEV_RES_CUBE_CORE, 25), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtSetDeviceResLimit(0, ACL_RT_DEV_RES_CUBE_CORE, 8));
    OK(aclrtSetStreamResLimit(stream, ACL_RT_DEV_RES_CUBE_CORE, 4));
    EXPECT(cores_of_thread(), 8);
    OK(aclrtUseStreamResInCurrentThread(stream));
    EXPECT(cores_of_thread(), 4);
    OK(aclrtUnuseStreamResInCurrentThread(stream));
    OK(aclrtResetDeviceResLimit(0));
    EXPECT(cores_of_thread(), 24);
}

int main(void) {
    in_fresh_process(default_machine);
    in_fresh_process(small_chip_runs_out);
    in_fresh_process(unknown_chip_is_named);
    in_fresh_process(visible_devices_are_renumbered);
    in_fresh_process(no_visible_device);
    in_fresh_process(copies_between_devices_need_peer_access);
    in_fresh_process(core_limits_override_each_other);
}
