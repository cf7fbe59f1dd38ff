from hypothesis import settings

pytest_plugins = ["tests.opencl", "tests.shells"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
