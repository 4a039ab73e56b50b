"""The handshake, the results and the alarms over OPC UA. It needs the extra `opcua`.

asyncua is all Python, so the server has a process of its own, in which no client can keep the grading waiting.
`link` is the station's side, and imports none of it.
"""
