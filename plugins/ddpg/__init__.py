from runtime.api import Algorithm, hookimpl


@hookimpl
def cozmo_rl_algorithms() -> dict[str, type[Algorithm]]:
    from plugins.ddpg.ddpg import Ddpg

    return {"ddpg": Ddpg}
