from runtime.api import hookimpl


@hookimpl
def cozmo_rl_algorithms() -> dict[str, type]:
    from plugins.sac.sac import Sac

    return {"sac": Sac}
