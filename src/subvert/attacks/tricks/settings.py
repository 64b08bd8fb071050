"""The settings of `subvert tricks`."""

from subvert.settings.base import Settings, option


class TrickSettings(Settings):
    max_words: int = option(6, "The most words that a trick adds.", ge=1, le=100)
