from runtime.api import hookimpl


@hookimpl
def cozmo_rl_algorithms() -> dict[str, type]:
    from plugins.ppo.ppo import Ppo

    return {"ppo": Ppo}
