"""Drive from an exported policy, without torch: python examples/drive_onnx.py policy.onnx"""

import sys

import gymnasium
import numpy as np
import onnxruntime

policy = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
env = gymnasium.make("runtime:CozmoDriver-v0")
observation, info = env.reset(seed=0)
# A policy that remembers has a second input. It is all zeros at an episode's start.
inputs = {each.name: np.zeros((1, each.shape[1]), np.float32) for each in policy.get_inputs()[1:]}
done = False
while not done:
    actions, *state = policy.run(None, {"observation": observation[None], **inputs})
    inputs = dict(zip(inputs, state, strict=True))
    observation, _, terminated, truncated, info = env.step(actions[0])
    done = terminated or truncated
env.close()
print(f"Drove {info['progress_mm']:.0f} mm along the lane.")
