import os
import time

import pytest

_DAY = 24 * 3600


@pytest.fixture
def send(folder):
    """Writes a file exactly as given and updates. Gives the errors of the loads that failed, as one text."""

    def write_and_update(name, content, days_ago=None):
        path = folder.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if days_ago is not None:
            moment = time.time() - days_ago * _DAY
            os.utime(path, (moment, moment))
        return "\n".join(failure.error for failure in folder.project.update().failed)

    return write_and_update
