/* Model descriptions, tensor descs and datasets. */
#include "models.h"

static void a_description_outlives_its_model(void) {
    uint32_t model = load("affine.om");
    aclmdlDesc *desc = describe(model);
    OK(aclmdlUnload(model));
    EXPECT(aclmdlGetDesc(desc, model), ACL_ERROR_GE_EXEC_MODEL_ID_INVALID);
    aclmdlIODims dims;
    aclmdlIODimsRange ranges;
    size_t index = 9;
    CHECK(aclmdlGetNumInputs(desc) == 1 && aclmdlGetNumOutputs(desc) == 1);
    CHECK(aclmdlGetInputSizeByIndex(desc, 0) == 32 && aclmdlGetOutputSizeByIndex(desc, 0) == 32);
    CHECK(aclmdlGetInputDataType(desc, 0) == ACL_FLOAT && aclmdlGetInputFormat(desc, 0) == ACL_FORMAT_NCHW);
    OK(strcmp(aclmdlGetOutputNameByIndex(desc, 0), "shift:0:y"));
    OK(aclmdlGetCurOutputDims(desc, 0, &dims));
    CHECK(dims.dimCount == 2 && dims.dims[0] == 2 && dims.dims[1] == 4 && strcmp(dims.name, "shift:0:y") == 0);
    OK(aclmdlGetInputDimsRange(desc, 0, &ranges));
    CHECK(ranges.rangeCount == 2 && ranges.range[1][0] == 4 && ranges.range[1][1] == 4);
    OK(aclmdlGetOutputIndexByName(desc, "y", &index));
    EXPECT(index, 0);
    EXPECT(aclmdlGetInputIndexByName(desc, ACL_DYNAMIC_TENSOR_NAME, &index), ACL_ERROR_INVALID_PARAM);
    OK(strcmp(aclmdlGetOpAttr(desc, "unknown", ACL_ATTR_NAME_DATA_DUMP_ORIGIN_OP_NAMES), ""));
    CHECK(aclmdlGetOpAttr(desc, "first", "other") == NULL);

    for (aclmdlDesc **each = (aclmdlDesc *[]){desc, NULL}, **end = each + 2; each < end; each++) {
        EXPECT(aclmdlGetInputSizeByIndex(*each, 1), 0);
        OK(strcmp(aclmdlGetInputNameByIndex(*each, 1), ""));
        EXPECT(aclmdlGetOutputFormat(*each, 1), ACL_FORMAT_UNDEFINED);
        EXPECT(aclmdlGetOutputDataType(*each, 1), ACL_DT_UNDEFINED);
        EXPECT(aclmdlGetInputDims(*each, 1, &dims), ACL_ERROR_INVALID_PARAM);
    }
    OK(aclmdlDestroyDesc(desc));
    EXPECT(aclmdlDestroyDesc(desc), ACL_ERROR_INVALID_PARAM);
}

static void a_file_is_described_without_loading(void) {
    aclmdlDesc *desc = aclmdlCreateDesc();
    aclmdlIODims dims;
    aclmdlIODimsRange ranges;
    OK(aclmdlGetDescFromFile(desc, "affine_range.om"));
    OK(aclmdlGetInputDims(desc, 0, &dims));
    OK(aclmdlGetInputDimsRange(desc, 0, &ranges));
    CHECK(dims.dims[0] == -1 && ranges.range[0][0] == 1 && ranges.range[0][1] == 8);
    EXPECT(aclmdlGetOutputSizeByIndex(desc, 0), 8 * 4 * sizeof(float));
    CHECK(aclmdlGetOpAttr(desc, "first", ACL_ATTR_NAME_DATA_DUMP_ORIGIN_OP_NAMES) == NULL);
    size_t size;
    char *image = read_file("affine_open.om", &size);
    OK(aclmdlGetDescFromMem(desc, image, size));
    OK(aclmdlGetInputDimsRange(desc, 0, &ranges));
    CHECK(aclmdlGetInputSizeByIndex(desc, 0) == 0 && ranges.range[0][0] == 0 && ranges.range[0][1] == -1);
    EXPECT(aclmdlGetCurOutputDims(describe(load("affine_open.om")), 0, &dims), ACL_ERROR_API_NOT_SUPPORT);
}

static void a_long_name_has_an_alias(void) {
    uint32_t model = load("long_name.om");
    aclmdlDesc *desc = describe(model);
    aclmdlIODims dims;
    char alias[64];
    snprintf(alias, sizeof alias, "acl_modelId_%u_input_0", model);
    OK(aclmdlGetInputDims(desc, 0, &dims));
    CHECK(strcmp(dims.name, alias) == 0 && dims.dimCount == 0 && aclmdlGetInputSizeByIndex(desc, 0) == 4);
    EXPECT(strlen(aclmdlGetTensorRealName(desc, alias)), 200);
    CHECK(aclmdlGetTensorRealName(desc, "nobody") == NULL);
}

static void a_tensor_desc_reports_its_origin_view(void) {
    int64_t dim = 0, range[2];
    CHECK(aclCreateTensorDesc(ACL_FLOAT, -1, &dim, ACL_FORMAT_ND) == NULL);
    CHECK(aclCreateTensorDesc(ACL_FLOAT, 1, NULL, ACL_FORMAT_ND) == NULL);
    aclTensorDesc *desc = aclCreateTensorDesc(ACL_FLOAT16, 0, NULL, ACL_FORMAT_ND);
    CHECK(aclGetTensorDescElementCount(desc) == 1 && aclGetTensorDescSize(desc) == 2);
    OK(aclSetTensorOriginShape(desc, 2, (int64_t[]){3, 5}));
    OK(aclSetTensorShape(desc, 1, (int64_t[]){99}));
    OK(aclSetTensorOriginFormat(desc, ACL_FORMAT_NHWC));
    OK(aclSetTensorFormat(desc, ACL_FORMAT_NC1HWC0));
    CHECK(aclGetTensorDescSize(desc) == 30 && aclGetTensorDescFormat(desc) == ACL_FORMAT_NHWC);
    CHECK(aclGetTensorDescDim(desc, 1) == 5 && aclGetTensorDescDim(desc, 2) == -1);
    EXPECT(aclGetTensorDescDimV2(desc, 2, &dim), ACL_ERROR_INVALID_PARAM);
    OK(aclSetTensorShapeRange(desc, 1, (int64_t[][2]){{1, 7}}));
    OK(aclGetTensorDescDimRange(desc, 0, 2, range));
    CHECK(range[0] == 1 && range[1] == 7);
    EXPECT(aclGetTensorDescDimRange(desc, 1, 2, range), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclGetTensorDescDimRange(desc, 0, 1, range), ACL_ERROR_INVALID_PARAM);
    aclSetTensorDescName(desc, "name");
    OK(strcmp(aclGetTensorDescName(desc), "name"));
    aclSetTensorDescName(desc, NULL);
    OK(strcmp(aclGetTensorDescName(desc), ""));
    OK(aclSetTensorOriginShape(desc, 2, (int64_t[]){INT64_MAX, 3}));
    EXPECT(aclGetTensorDescSize(desc), 0);
    OK(aclSetTensorOriginShape(desc, 1, (int64_t[]){-2}));
    CHECK(aclGetTensorDescNumDims(desc) == ACL_UNKNOWN_RANK && aclGetTensorDescElementCount(desc) == 0);
    EXPECT(aclSetTensorConst(desc, &dim, 0), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclTransTensorDescFormat(desc, ACL_FORMAT_ND, &desc), ACL_ERROR_API_NOT_SUPPORT);
    aclDestroyTensorDesc(desc);
    aclDestroyTensorDesc(NULL);
    CHECK(aclGetTensorDescType(NULL) == ACL_DT_UNDEFINED && aclGetTensorDescNumDims(desc) == 0);
}

static void a_dataset_borrows_buffers_and_copies_descs(void) {
    aclmdlDataset *dataset = dataset_at(NULL, 0);
    EXPECT(aclmdlAddDatasetBuffer(dataset, NULL), ACL_ERROR_INVALID_PARAM);
    CHECK(aclmdlGetDatasetNumBuffers(dataset) == 1 && aclmdlGetDatasetNumBuffers(NULL) == 0);
    CHECK(aclmdlGetDatasetBuffer(dataset, 1) == NULL && aclmdlGetDatasetTensorDesc(dataset, 0) == NULL);
    set_shape(dataset, 0, 6, 7);
    aclDestroyTensorDesc(aclmdlGetDatasetTensorDesc(dataset, 0));
    EXPECT(aclGetTensorDescElementCount(aclmdlGetDatasetTensorDesc(dataset, 0)), 42);
    EXPECT(aclmdlSetDatasetTensorDesc(dataset, NULL, 1), ACL_ERROR_INVALID_PARAM);
    OK(aclmdlSetDatasetTensorDesc(dataset, NULL, 0));
    CHECK(aclmdlGetDatasetTensorDesc(dataset, 0) == NULL);
    destroy_dataset(dataset);
}

static void debug_json_names_the_tasks(void) {
    uint32_t model = load("lookup.om");
    size_t size;
    OK(softaclModelGetDebugJson(model, NULL, 0, &size));
    char text[size];
    EXPECT(softaclModelGetDebugJson(model, text, size - 1, &size), ACL_ERROR_INVALID_PARAM);
    OK(softaclModelGetDebugJson(model, text, size, &size));
    CHECK(strlen(text) == size - 1 && strstr(text, "\"name\": \"pick\"") && strstr(text, "\"type\": \"Gather\""));
    EXPECT(softaclModelGetDebugJson(0, NULL, 0, &size), ACL_ERROR_GE_EXEC_MODEL_ID_INVALID);

    char path[64];
    setenv("DUMP_GE_GRAPH", "2", 1);
    snprintf(path, sizeof path, "debug_graph_%u_%d.json", load("lookup.om"), getpid());
    setenv("DUMP_GE_GRAPH", "0", 1);
    CHECK(strstr(read_file(path, &size), "\"pick\""));
    OK(unlink(path));
    snprintf(path, sizeof path, "debug_graph_%u_%d.json", load("lookup.om"), getpid());
    EXPECT(access(path, F_OK), -1);
}

static void a_fused_operator_lists_its_origins(void) {
    aclmdlDesc *desc = describe(load("fused.om"));
    const char *origins = aclmdlGetOpAttr(desc, "conv1", ACL_ATTR_NAME_DATA_DUMP_ORIGIN_OP_NAMES);
    OK(strcmp(origins, "[5]conv1[4]norm[5]relu1"));
    OK(strcmp(aclmdlGetOpAttr(desc, "alone", ACL_ATTR_NAME_DATA_DUMP_ORIGIN_OP_NAMES), ""));
}

int main(void) {
    start_in(MODELS_DIR);
    a_description_outlives_its_model();
    a_fused_operator_lists_its_origins();
    a_file_is_described_without_loading();
    a_long_name_has_an_alias();
    a_tensor_desc_reports_its_origin_view();
    a_dataset_borrows_buffers_and_copies_descs();
    debug_json_names_the_tasks();
}
