"""What every task's widget shares: controls from the signature, a job with Cancel, messages, and scripting."""

import logging
import time
from collections.abc import Callable
from typing import Any, ClassVar

import napari
from magicgui import widgets
from qtpy.QtCore import QCoreApplication, QEvent, Qt
from qtpy.QtWidgets import QFrame, QHBoxLayout, QLabel, QProgressBar, QScrollArea, QVBoxLayout, QWidget
from superqt import QCollapsible

import relens

from ..core.progress import Cancelled
from ..options import options_of
from ..picture import Picture
from .controls import PREVIEW, Form, button, control_for, layer_control, set_value, values_of
from .jobs import Job, Work
from .layers import is_psf, picture_of

SETTINGS = "relens"  # in a result layer's metadata: the task and the options that made it


class TaskWidget(QWidget):
    """A subclass names its `task`, and writes `work` and `show_result`.

    A script calls `set`, `run` and `wait`; `controls` holds the magicgui controls by name.
    """

    task: ClassVar[str]  # the public function whose options become controls
    everyday: ClassVar[tuple[str, ...]] = ()  # the options that are not folded away
    hidden: ClassVar[tuple[str, ...]] = ()  # those that get no control

    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        super().__init__()
        self.viewer = napari_viewer
        self.controls: dict[str, Any] = {}
        self.result: Any = None
        self.error: Exception | None = None
        self.layers: list[Any] = []  # those that the last run added
        self._job: Job | None = None
        self._settings: dict[str, Any] = {}
        self._watched: list[tuple[Any, Callable[..., Any]]] = []
        self._build()
        self.add_control("source", layer_control(self.viewer, napari.layers.Image, "Image", "The layer to work on."))
        for layer in (*self.viewer.layers, self.viewer.layers.selection.active):
            self._offer_as_source(layer)
        self.add_inputs()
        options = options_of(getattr(relens, self.task)) if hasattr(self, "task") else {}
        self._options = [name for name in options if name not in self.hidden]
        for name in self._options:
            self.add_control(name, control_for(options[name]), folded=name not in self.everyday)
        self.add_extras()
        self._more.setVisible(self._folded.layout().count() > 0)
        layers = self.viewer.layers.events
        self.watch_event(layers.inserted, self._layer_added)
        for emitter in (layers.removed, layers.reordered, layers.renamed):
            self.watch_event(emitter, self._refresh_layers)

    # What a subclass provides.

    def add_inputs(self) -> None:
        """Add the controls that go above the options."""

    def add_extras(self) -> None:
        """Add the controls and buttons that go below them."""

    def work(self) -> Work:
        """Read the controls, and return the function that does the task on another thread."""
        raise NotImplementedError

    def show_result(self, result: Any, source: Any) -> None:
        """Add the result's layers with `add_layer`. `source` is the layer that was chosen when the run began."""
        raise NotImplementedError

    def show_interim(self, name: str, value: Any) -> None:
        """Show what the task passed to `Progress.show`."""

    # What a subclass uses.

    def add_control(self, name: str, control: Any, *, folded: bool = False) -> Any:
        self.controls[name] = control
        (self._folded if folded else self._plain).add(control)
        return control

    def show_control(self, name: str, visible: bool) -> None:
        for form in (self._plain, self._folded):
            form.show_row(self.controls[name], visible)

    def add_buttons(self, *buttons: tuple[str, str, Callable[[], Any]]) -> list[Any]:
        """A row under Run, of (text, tooltip, action). An action's errors are shown in the widget."""
        made = [button(text, tip, lambda action=action: self.attempt(action)) for text, tip, action in buttons]  # type: ignore[misc]
        row = QHBoxLayout()
        for control in made:
            row.addWidget(control.native)
        self._actions.addLayout(row)
        self._buttons += made
        return made

    @property
    def source(self) -> Any:
        if self.controls["source"].value is None:
            raise ValueError("There is no image layer. Open a picture, or a sample from File > Open Sample.")
        return self.controls["source"].value

    def picture(self) -> Picture:
        return picture_of(self.source, self.viewer)

    def options(self) -> dict[str, Any]:
        """The task's options as the controls stand."""
        return values_of(self.controls, self._options)

    def add_layer(self, kind: str, data: Any, *, name: str, **keywords: Any) -> Any:
        """Add a layer of a kind such as "image", which carries the settings that made it."""
        metadata = keywords.pop("metadata", {}) | {SETTINGS: self._settings}
        self.layers.append(getattr(self.viewer, f"add_{kind}")(data, name=name, metadata=metadata, **keywords))
        return self.layers[-1]

    def settings(self) -> dict[str, Any]:
        return {"task": getattr(self, "task", None), "options": self.options()}

    def say(self, text: str, *, error: bool = False) -> None:
        self.message.setStyleSheet("color: #e8616b" if error else "")
        self.message.setText(text)

    def attempt(self, action: Callable[[], Any]) -> None:
        try:
            action()
        except Exception as error:
            self._fail(error)

    def start(self, work: Work, then: Callable[[Any], Any]) -> None:
        """Do any work on another thread, then hand its result to `then`. While one job runs, no other starts."""
        if self._job is not None:
            return
        self.error, self._job, self._then = None, Job(work), then
        self._job.progressed.connect(self._show_progress)
        self._job.showed.connect(self._show_interim)
        self._job.ended.connect(self._end)
        self.destroyed.connect(self._job.cancel)
        self._set_busy(True)
        self.say("")
        self._job.start()

    def watch_event(self, emitter: Any, callback: Callable[..., Any]) -> None:
        """Follow one of napari's events for as long as the widget is open."""
        emitter.connect(callback)
        self._watched.append((emitter, callback))

    # What a script calls.

    def set(self, **values: Any) -> "TaskWidget":
        for name, value in values.items():
            if name not in self.controls:
                raise ValueError(f"there is no control {name!r}; the controls are {', '.join(self.controls)}")
            set_value(self.controls[name], value)
        return self

    def run(self) -> "TaskWidget":
        """Press Run."""
        if self._job is None:
            self.attempt(self._begin)
        return self

    def cancel(self) -> None:
        if self._job is not None:
            self._job.cancel()

    def wait(self, timeout: float | None = None) -> Any:
        """Keep the viewer alive until the run ends. Returns its result, or raises its error or `Cancelled`."""
        began = time.monotonic()
        while self._job is not None:
            if timeout is not None and time.monotonic() - began > timeout:
                raise TimeoutError(f"the run has not ended after {timeout} s")
            QCoreApplication.processEvents()
            time.sleep(0.005)
        if self.error is not None:
            raise self.error
        return self.result

    def shut_down(self) -> None:
        """Stop all work and let go of the viewer."""
        self.cancel()
        while self._watched:
            emitter, callback = self._watched.pop()
            emitter.disconnect(callback)

    def event(self, event: Any) -> bool:
        # napari closes a dock by taking its widget out of it.
        orphaned = event.type() == QEvent.Type.ParentChange and self.parent() is None
        if orphaned or event.type() in (QEvent.Type.Close, QEvent.Type.DeferredDelete):
            self.shut_down()
        return super().event(event)

    def _build(self) -> None:
        self._plain, self._folded, self._more = Form(), Form(), QCollapsible("More options")
        self._more.addWidget(self._folded)
        self._more.setDuration(0)
        self._more.layout().setContentsMargins(0, 0, 0, 0)
        self._actions, self._buttons = QVBoxLayout(), list[Any]()
        self.add_buttons(("Run", "Work on the whole layer, and add the result as a new layer.", self.run))
        self._cancel = button("Cancel", "Stop the work.", self.cancel)
        self.compare = widgets.CheckBox(text="Show original", tooltip="Hide the result, to compare before and after.")
        self.compare.changed.connect(self._show_original)
        for control in (self._cancel, self.compare):
            self._actions.itemAt(0).layout().addWidget(control.native)
        self._bar, self.message = QProgressBar(), QLabel()
        self.message.setTextFormat(Qt.TextFormat.PlainText)  # file and layer names stay text
        self.message.setWordWrap(True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        content = QWidget()
        column = QVBoxLayout(content)
        column.addWidget(self._plain)
        column.addLayout(self._actions)
        for part in (self._bar, self.message, self._more):
            column.addWidget(part)
        column.addStretch()
        scroller = QScrollArea()
        scroller.setWidgetResizable(True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setWidget(content)
        QVBoxLayout(self).addWidget(scroller)
        self.layout().setContentsMargins(0, 0, 0, 0)
        self.setMinimumWidth(330)
        self._set_busy(False)

    def _begin(self) -> None:
        work, source, settings = self.work(), self.controls["source"].value, self.settings()

        def show(result: Any) -> None:
            self.compare.value = False
            self.result, self.layers, self._settings = result, [], settings
            self.show_result(result, source)

        self.start(work, show)

    def _end(self) -> None:
        job, self._job = self._job, None
        assert job is not None
        self._set_busy(False)
        if job.cancelled:
            self.error = Cancelled()
            self.say("Cancelled.")
        elif job.error is not None:
            self._fail(job.error)
        else:
            self.attempt(lambda: self._then(job.result))

    def _fail(self, error: Exception) -> None:
        self.error = error
        expected = isinstance(error, ValueError | OSError)
        if not expected:
            logging.getLogger(__name__).error("unexpected failure", exc_info=error)
        self.say(str(error) if expected else f"{type(error).__name__}: {error}", error=True)

    def _set_busy(self, busy: bool) -> None:
        self._bar.setValue(0)
        self._bar.setVisible(busy)
        self._cancel.enabled = busy
        for control in self._buttons:
            control.enabled = not busy

    def _show_progress(self, fraction: float) -> None:
        self._bar.setValue(max(self._bar.value(), round(100 * fraction)))

    def _show_interim(self, name: str, value: Any) -> None:
        if self._job is not None and not self._job.cancelled:
            self.attempt(lambda: self.show_interim(name, value))

    def _show_original(self, original: bool) -> None:
        if original:
            previews = [layer for layer in self.viewer.layers if PREVIEW in layer.metadata]
            self._hidden = [layer for layer in (*self.layers, *previews) if layer.visible]
        for layer in self._hidden:
            layer.visible = not original

    def _refresh_layers(self, event: Any = None) -> None:
        for control in self.controls.values():
            if isinstance(control, widgets.ComboBox):
                control.reset_choices()

    def _layer_added(self, event: Any) -> None:
        self._refresh_layers()
        if SETTINGS not in event.value.metadata:  # a picture that was just opened is the one meant; a result is not
            self._offer_as_source(event.value)

    def _offer_as_source(self, layer: Any) -> None:
        if layer in self.controls["source"].choices and not is_psf(layer):
            self.controls["source"].value = layer
