// Package serve answers HTTP requests with detectors, classifiers, embedders and indexes.
//
// [New] returns an http.Handler, and [Handler.Serve] runs it with limits on connections and an orderly stop.
// A request carries its image, raw or as a multipart form, and never names a file or a URL. The answers
// are the JSON of the commands, and GET /openapi.json describes them.
package serve
