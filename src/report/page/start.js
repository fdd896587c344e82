
// Browsers differ in when they refill a form after Back, so the page keeps its filter in the history itself.
byId("filter").value = history.state?.words ?? "";
byId("problems").checked = history.state?.problemsOnly ?? false;
filter();
refresh();
// The findings, which follow this script, may bring a scroll bar and so change the width.
on(window, "load", () => layOut(chart.shown));
