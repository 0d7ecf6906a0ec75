from runtime.api import Algorithm, hookimpl


@hookimpl
def cozmo_rl_algorithms() -> dict[str, type[Algorithm]]:
    from plugins.sac.sac import Sac

    return {"sac": Sac}
