// Runs a channel's script as Mirth does: as a function's body, with Java strings in its variables.
// Each line of input is JSON of the script, the message and the reply, and gets a line of JSON back.
var SENT = 'SENT', QUEUED = 'QUEUED', ERROR = 'ERROR';
var input = new java.io.BufferedReader(new java.io.InputStreamReader(java.lang.System['in']));
for (var line; (line = input.readLine()) !== null; ) {
    var given = JSON.parse(line);
    var message = new java.lang.String(given.message);
    var connectorMessage = {getEncodedData: () => new java.lang.String(given.message)};
    var response = {getMessage: () => (given.reply === null ? null : new java.lang.String(given.reply))};
    // Mirth's TCP Sender counts any reply, and a closed connection too, as sent.
    var responseStatus = SENT, responseStatusMessage = '', responseErrorMessage = null;
    var returned = new Function(given.script)();
    print(JSON.stringify({returned: String(returned), status: responseStatus, error: responseErrorMessage}));
}
