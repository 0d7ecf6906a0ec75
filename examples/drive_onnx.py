"""Drive from an exported policy, without torch: python examples/drive_onnx.py policy.onnx"""

import sys

import gymnasium
import onnxruntime

policy = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
env = gymnasium.make("runtime:CozmoDriver-v0")
observation, info = env.reset(seed=0)
done = False
while not done:
    (actions,) = policy.run(["action"], {"observation": observation[None]})
    observation, _, terminated, truncated, info = env.step(actions[0])
    done = terminated or truncated
env.close()
print(f"Drove {info['progress_mm']:.0f} mm along the lane.")
