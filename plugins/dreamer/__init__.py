from runtime.api import hookimpl


@hookimpl
def cozmo_rl_algorithms() -> dict[str, type]:
    from plugins.dreamer.dreamer import Dreamer

    return {"dreamer": Dreamer}
