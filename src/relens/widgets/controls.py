"""magicgui controls for a function's options and for layers."""

import html
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from magicgui import widgets
from qtpy.QtWidgets import QComboBox, QFormLayout, QLabel, QWidget

from ..options import Option

AUTOMATIC = "automatic"
PREVIEW = "relens_preview"  # in the metadata of layers that are only for looking at


class NumberBox(widgets.LineEdit):
    """A number of any magnitude, or nothing for "automatic". A spin box could not span both 1e-6 and 6e4."""

    def __init__(self, option: Option, value: Any) -> None:
        super().__init__(value="" if value is None else f"{value:g}")
        self._option = option
        self.native.setPlaceholderText(AUTOMATIC if option.optional else "")

    def number(self) -> Any:
        text = self.value.strip()
        try:
            return None if not text and self._option.optional else self._option.kind(text)
        except ValueError:
            wanted = "a whole number" if self._option.kind is int else "a number, such as 2.5"
            raise ValueError(f"{self._option.label} is {text!r}; type {wanted}") from None


def control_for(option: Option, value: Any = None) -> widgets.Widget:
    """`value` replaces the option's default."""
    if value is None and option.default is not inspect.Parameter.empty:
        value = option.default
    if option.choices:
        choices = [(AUTOMATIC, None)] * option.optional + [(str(choice), choice) for choice in option.choices]
        control = widgets.ComboBox(choices=choices, **({} if value is None else {"value": value}))
    elif option.kind is bool:
        control = widgets.CheckBox(value=bool(value), text=option.label)
    elif option.name == "strength":
        control = widgets.FloatSlider(value=value, min=0, max=4, step=0.05)
    elif option.kind is str:
        control = widgets.LineEdit(value=value or "")
    else:
        control = NumberBox(option, value)
    control.label, control.tooltip = option.label, option.help
    return control


def layer_control(viewer: Any, kind: Any, label: str, tooltip: str, *, optional: bool = False) -> widgets.ComboBox:
    """A choice among the viewer's layers of one kind. A `TaskWidget` keeps it up to date."""

    def choices(_: Any) -> list[tuple[str, Any]]:
        layers = [layer for layer in viewer.layers if isinstance(layer, kind) and PREVIEW not in layer.metadata]
        return [*[("none", None)] * optional, *((layer.name, layer) for layer in layers)]

    return widgets.ComboBox(choices=choices, label=label, tooltip=tooltip)


def button(text: str, tooltip: str, action: Callable[[], Any]) -> widgets.PushButton:
    control = widgets.PushButton(text=text, tooltip=tooltip)
    control.native.clicked.connect(lambda *_: action())
    return control


def value_of(control: Any) -> Any:
    return control.number() if isinstance(control, NumberBox) else control.value


def set_value(control: Any, value: Any) -> None:
    if isinstance(control, NumberBox):
        value = "" if value is None else str(value)
    elif isinstance(control, widgets.FloatSlider):
        control.max = max(control.max, value)
    control.value = value


class Form(QWidget):
    """Labelled controls, one to a row, whose tooltips wrap and show on the label too."""

    def __init__(self) -> None:
        super().__init__()
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)

    def add(self, control: Any) -> None:
        native, tooltip = control.native, f"<p>{html.escape(control.tooltip)}</p>" if control.tooltip else ""
        native.setToolTip(tooltip)
        if isinstance(native, QComboBox):  # a long layer name must not widen the dock
            native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            native.setMinimumContentsLength(8)
        if isinstance(control, widgets.PushButton | widgets.CheckBox) or not control.label:
            self._rows.addRow(native)
        else:
            label = QLabel(control.label)
            label.setToolTip(tooltip)
            self._rows.addRow(label, native)

    def show_row(self, control: Any, visible: bool) -> None:
        if self._rows.indexOf(control.native) >= 0:
            control.native.setVisible(visible)
            if (label := self._rows.labelForField(control.native)) is not None:
                label.setVisible(visible)


def values_of(controls: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: value_of(controls[name]) for name in names}
