# Scoring and training on an NVIDIA GPU. The host needs NVIDIA's container toolkit, and driver 580
# or later.

x-gpu: &gpu
  build:
    target: cuda
  environment:
    CUDA_VISIBLE_DEVICES: "0"  # The worker then exits with an error if it can't use the GPU.
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, count: 1, capabilities: [gpu]}

services:
  scoring: *gpu
  training: *gpu
