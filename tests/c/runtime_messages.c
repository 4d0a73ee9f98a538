/* Error messages, the log and versions. */
#include "check.h"

#include <glob.h>

static void messages_accumulate_until_read(void) {
    CHECK(aclGetRecentErrMsg() == NULL);
    EXPECT(aclrtSetDevice(9), ACL_ERROR_RT_INVALID_DEVICEID);
    EXPECT(aclrtGetDeviceCount(NULL), ACL_ERROR_INVALID_PARAM);
    OK(aclrtSetDevice(0));
    const char *text = aclGetRecentErrMsg();
    CHECK(strncmp(text, "[PID: ", 6) == 0 && strstr(text, "aclrtSetDevice") && strstr(text, "\n        Solution: "));
    CHECK(strstr(text, "TraceBack (most recent call last):") && strstr(text, "Invalid_Argument_Null_Pointer(EH0008)"));
    CHECK(aclGetRecentErrMsg() == NULL);
    EXPECT(aclrtPeekAtLastError(ACL_RT_THREAD_LEVEL), ACL_ERROR_RT_INVALID_DEVICEID);
    EXPECT(aclrtGetLastError(ACL_RT_THREAD_LEVEL), ACL_ERROR_RT_INVALID_DEVICEID);
    OK(aclrtGetLastError(ACL_RT_THREAD_LEVEL));
    EXPECT(aclrtGetLastError((aclrtLastErrLevel)1), ACL_ERROR_INVALID_PARAM);
}

static void the_log_obeys_its_level(void) {
    char root[] = "log-XXXXXX", pattern[64], text[4096] = "";
    CHECK(mkdtemp(root) != NULL);
    setenv("ASCEND_PROCESS_LOG_PATH", root, 1);
    setenv("ASCEND_GLOBAL_LOG_LEVEL", "2", 1);
    setenv("ASCEND_MODULE_LOG_LEVEL", "GE=0:ASCENDCL=4", 1);
    ACL_APP_LOG(ACL_INFO, "hidden");
    ACL_APP_LOG(ACL_WARNING, "%d %s %.1f", 1, "two", 3.0);
    ACL_APP_LOG(ACL_ERROR, "%2000d", 4);
    aclAppLog(ACL_ERROR, NULL, "file", 1, "hidden");
    EXPECT(aclrtSetDevice(9), ACL_ERROR_RT_INVALID_DEVICEID);

    glob_t files;
    snprintf(pattern, sizeof pattern, "%s/debug/plog/plog-%d_*.log", root, getpid());
    OK(glob(pattern, 0, NULL, &files));
    CHECK(fread(text, 1, sizeof text - 1, fopen(files.gl_pathv[0], "r")) > 0);
    CHECK(strncmp(text, "[WARNING] APP(", 14) == 0 && strstr(text, ": \"1 two 3.0\"\n"));
    CHECK(strstr(text, "...[truncated]\n") && !strstr(text, "hidden") && !strstr(text, "aclrtSetDevice"));
    snprintf(pattern, sizeof pattern, "rm -r %s", root);
    OK(system(pattern));
}

static void versions_come_from_the_toolkit(void) {
    int32_t major = 0, minor = 0, patch = -1, number = 0;
    char text[ACL_PKG_VERSION_MAX_SIZE];
    aclCANNPackageVersion parts;
    OK(aclrtGetVersion(&major, &minor, &patch));
    CHECK(major == 1 && minor == 17 && patch == 0);
    setenv("ASCEND_HOME_PATH", TOOLKIT_DIR, 1);
    OK(aclsysGetVersionStr("ge_compiler", text));
    OK(aclsysGetVersionNum("runtime", &number));
    OK(aclsysGetCANNVersion(ACL_PKG_NAME_CANN, &parts));
    CHECK(strcmp(text, "9.1.0") == 0 && number == 90100000);
    CHECK(strcmp(parts.minorVersion, "1") == 0 && strcmp(parts.patchVersion, "0") == 0);
    OK(aclsysGetVersionStr("ops_nn", text));
    OK(aclsysGetCANNVersion(ACL_PKG_NAME_OPP_KERNEL, &parts));
    OK(aclsysGetCANNVersion(ACL_PKG_NAME_DRIVER, &parts));
    CHECK(strcmp(text, "9.1.0") == 0 && strcmp(parts.version, "25.5.0") == 0);
    EXPECT(aclsysGetVersionStr("absent", text), ACL_ERROR_INVALID_FILE);
    unsetenv("ASCEND_HOME_PATH");
    EXPECT(aclsysGetVersionStr("runtime", text), ACL_ERROR_INVALID_FILE);
}

int main(void) {
    in_fresh_process(messages_accumulate_until_read);
    in_fresh_process(the_log_obeys_its_level);
    in_fresh_process(versions_come_from_the_toolkit);
}
