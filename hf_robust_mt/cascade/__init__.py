"""Speech translation: from recordings to translated text and subtitles."""
