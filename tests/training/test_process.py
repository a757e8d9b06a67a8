import os
import time

import pytest

from recsys_core.errors import ModelError
from recsys_core.training.process import Cancelled, ChildProcess


def test_a_crash_a_hang_and_a_cancel_each_leave_a_working_process():
    process = ChildProcess()
    first = process.call(os.getpid)
    assert process.call(os.getpid) == first != os.getpid()
    with pytest.raises(ModelError, match="crashed"):
        process.call(os._exit, 1)
    with pytest.raises(ModelError, match="no answer"):
        process.call(time.sleep, 600, timeout=0.3)
    with pytest.raises(Cancelled):
        process.call(time.sleep, 600, should_stop=lambda: True)
    assert process.call(os.getpid) != first
    process.close()
