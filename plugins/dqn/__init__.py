from runtime.api import hookimpl


@hookimpl
def cozmo_rl_algorithms() -> dict[str, type]:
    from plugins.dqn.dqn import Dqn

    return {"dqn": Dqn}
