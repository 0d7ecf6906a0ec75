from runtime.conformance import AlgorithmConformance


class TestTd3(AlgorithmConformance):
    plugin = "td3"
