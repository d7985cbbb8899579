// A worker's timer keeps its pace in a background tab, where the page's own are slowed to one a minute.
setInterval(() => postMessage(null), 1500);
