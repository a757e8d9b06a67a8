"""A visitor that asks the dashboard for pages as a browser does, and draws nothing.

It stands for a browser on another machine, which takes none of the server's processors.
"""

from dataclasses import dataclass, field

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.Element_pb2 import Element
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect


@dataclass
class LightVisitor:
    socket: ClientConnection
    state: ClientState = field(default_factory=ClientState)
    elements: list[Element] = field(default_factory=list)  # of the page that it was last sent

    @classmethod
    async def of(cls, url: str) -> "LightVisitor":
        address = url.replace("http", "ws", 1) + "/_stcore/stream"
        return cls(await connect(address, subprotocols=["streamlit"], max_size=None, proxy=None))

    async def open(self, page: str) -> None:
        self.state = ClientState(page_name=page.lower().removeprefix("overview"))
        await self._run()

    async def enter(self, label: str, text: str) -> None:
        (box,) = (each.text_input for each in self.elements if each.text_input.label == label)
        self.state.widget_states.widgets.add(id=box.id, string_value=text)
        await self._run()

    def html(self, containing: str) -> list[str]:
        return [each.html.body for each in self.elements if containing in each.html.body]

    async def _run(self) -> None:
        await self.socket.send(BackMsg(rerun_script=self.state).SerializeToString())
        self.elements = []
        async for data in self.socket:
            message = ForwardMsg.FromString(data)
            if message.delta.HasField("new_element"):
                self.elements.append(message.delta.new_element)
            elif message.HasField("page_info_changed"):
                self.state.query_string = message.page_info_changed.query_string
            elif message.HasField("script_finished") and not message.script_finished:
                break  # 0 is a whole run; others lead to one
        for each in self.elements:
            if each.HasField("exception"):
                raise SystemExit(f"{self.state.page_name} failed: {each.exception.message}")
