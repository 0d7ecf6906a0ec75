from runtime.api import hookimpl


@hookimpl
def cozmo_rl_algorithms() -> dict[str, type]:
    from plugins.ddpg.ddpg import Ddpg

    return {"ddpg": Ddpg}
