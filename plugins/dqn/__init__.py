from runtime.api import Algorithm, hookimpl


@hookimpl
def cozmo_rl_algorithms() -> dict[str, type[Algorithm]]:
    from plugins.dqn.dqn import Dqn

    return {"dqn": Dqn}
