"""GDAL's settings for local files."""

# A second line of defence, behind the checks on what a file names: no /vsi path to a server is allowed,
# and every other request fails on a kind of proxy that does not exist, before any socket is opened.
OFFLINE = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_HTTP_PROXY": "offline://offline",
    "GDAL_HTTPS_PROXY": "offline://offline",
}
