"""Trains a small network with PyTorch on the `npu` device. It needs torch_npu, which `import torch` loads."""

import torch
from torch import nn

torch.manual_seed(0)
points = torch.randn(256, 2).to("npu")
labels = (points[:, 0] * points[:, 1] > 0).long()

model = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 2)).to("npu")
optimizer = torch.optim.AdamW(model.parameters(), lr=0.03)
for _ in range(50):
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(model(points), labels)
    loss.backward()
    optimizer.step()
print(f"loss {loss.item():.2f} on {loss.device}")
