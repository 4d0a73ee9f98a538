import os

# PyTorch is only the oracle here, so its Ascend back end stays unloaded.
os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"
os.environ["OMP_NUM_THREADS"] = "1"
