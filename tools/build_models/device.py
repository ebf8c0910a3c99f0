"""Where PyTorch works. The steps and the pictures are the same on either."""

import torch

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
