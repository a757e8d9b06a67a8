"""Without calls to embed, nothing opens a connection or looks up a name."""

import subprocess
import sys

WHOLE_JOB = """
import sys
contacts = []
events = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")
sys.addaudithook(lambda event, details: event in events and contacts.append((event, details)))

from recsys_core import Who, Workspace
from tests import planted
workspace = Workspace(sys.argv[1])
workspace.import_data(events="data/events.csv", users="data/users.csv", items="data/items.csv")
planted.fit(workspace, "gru4rec", epochs=1)
workspace.explanation_page(Who(user="1232"), workspace.explain(Who(user="1232"), "gru4rec"))
workspace.audit_report()
print(contacts)
print(workspace.reader.rows("SELECT current_setting('autoinstall_known_extensions')"))
"""


def test_the_whole_job_contacts_nothing(tmp_path):
    output = subprocess.check_output([sys.executable, "-c", WHOLE_JOB, tmp_path], text=True)
    assert output.splitlines() == ["[]", "[(False,)]"]
