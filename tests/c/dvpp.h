/* What the DVPP tests share. */
#ifndef SOFTACL_TESTS_DVPP_H
#define SOFTACL_TESTS_DVPP_H

#include "check.h"

#include <acl/ops/acl_dvpp.h>

#define GREY PIXEL_FORMAT_YUV_400
#define NV12 PIXEL_FORMAT_YUV_SEMIPLANAR_420
#define RGB PIXEL_FORMAT_RGB_888
#define REFUSED(call, cause) (EXPECT(call, ACL_ERROR_INVALID_PARAM), CHECK(message_has(cause)))

static inline acldvppChannelDesc *new_channel(void) {
    acldvppChannelDesc *channel = acldvppCreateChannelDesc();
    OK(acldvppCreateChannel(channel));
    return channel;
}

static inline unsigned char *dvpp_bytes(size_t size, int level) {
    void *block = NULL;
    OK(acldvppMalloc(&block, size));
    OK(aclrtMemset(block, size, level, size));
    return (unsigned char *)block;
}

/* Black, with room for NV12 whatever the format. */
static inline acldvppPicDesc *picture(acldvppPixelFormat format, uint32_t width, uint32_t height, uint32_t width_stride,
                                      uint32_t height_stride) {
    uint32_t size = width_stride * height_stride * 3 / 2;
    acldvppPicDesc *desc = acldvppCreatePicDesc();
    OK(acldvppSetPicDescData(desc, dvpp_bytes(size, 0)));
    OK(acldvppSetPicDescSize(desc, size));
    OK(acldvppSetPicDescFormat(desc, format));
    OK(acldvppSetPicDescWidth(desc, width));
    OK(acldvppSetPicDescHeight(desc, height));
    OK(acldvppSetPicDescWidthStride(desc, width_stride));
    OK(acldvppSetPicDescHeightStride(desc, height_stride));
    return desc;
}

static inline acldvppPicDesc *nv12(uint32_t width, uint32_t height) {
    return picture(NV12, width, height, (width + 31) / 32 * 32, height);
}

static inline void upload(acldvppPicDesc *desc, const void *bytes, size_t size) {
    OK(aclrtMemcpy(acldvppGetPicDescData(desc), size, bytes, size, ACL_MEMCPY_HOST_TO_DEVICE));
}

static inline int byte_at(const acldvppPicDesc *desc, size_t offset) {
    unsigned char byte = 0;
    OK(aclrtMemcpy(&byte, 1, (char *)acldvppGetPicDescData(desc) + offset, 1, ACL_MEMCPY_DEVICE_TO_HOST));
    return byte;
}

/* One JPEG file, both on the device and on the host. */
typedef struct {
    unsigned char *device, *host;
    uint32_t size;
} File;

static inline File black_jpeg(acldvppChannelDesc *channel, uint32_t width, uint32_t height) {
    acldvppPicDesc *input = picture(NV12, width, height, (width + 15) / 16 * 16, (height + 15) / 16 * 16);
    acldvppJpegeConfig *config = acldvppCreateJpegeConfig();
    File file;
    OK(acldvppJpegPredictEncSize(input, config, &file.size));
    file.device = dvpp_bytes(file.size, 0);
    OK(acldvppJpegEncodeAsync(channel, input, file.device, &file.size, config, NULL));
    OK(aclrtSynchronizeStream(NULL));
    file.host = pinned_bytes(file.size);
    OK(aclrtMemcpy(file.host, file.size, file.device, file.size, ACL_MEMCPY_DEVICE_TO_HOST));
    return file;
}

#endif
