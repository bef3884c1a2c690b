// Filled in with the JavaScript runners.
