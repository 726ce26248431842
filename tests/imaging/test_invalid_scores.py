import numpy as np

from radrelay.demo.scenario import chest_radiograph
from radrelay.imaging.backbone import Backbone
from radrelay.imaging.reader import ImageReader


def test_a_file_whose_score_is_nan_is_a_failed_reading(monkeypatch):
    run = Backbone.run

    def spoiled(backbone, pixels):
        features = run(backbone, pixels)
        return features._replace(regions=features.regions * np.nan)

    monkeypatch.setattr(Backbone, "run", spoiled)
    reading = ImageReader().read_file(chest_radiograph())
    assert (reading.failed, reading.scores, reading.not_analysed) == (True, (), "the model gave no valid score")
