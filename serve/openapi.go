package serve

import (
	"reflect"
	"strings"

	"github.com/fishervec/fishervec/dataset"
)

// These are the parts of OpenAPI 3.0 that the description uses.
type (
	document struct {
		OpenAPI    string                                  `json:"openapi"`
		Info       map[string]string                       `json:"info"`
		Paths      map[string]map[string]operation         `json:"paths"`
		Components map[string]map[string]map[string]string `json:"components,omitempty"`
	}
	operation struct {
		ID         string                `json:"operationId"`
		Summary    string                `json:"summary"`
		Parameters []parameter           `json:"parameters,omitempty"`
		Body       *content              `json:"requestBody,omitempty"`
		Responses  map[string]content    `json:"responses"`
		Security   []map[string][]string `json:"security,omitempty"`
	}
	parameter struct {
		Name        string `json:"name"`
		In          string `json:"in"`
		Description string `json:"description"`
		Required    bool   `json:"required,omitempty"`
		Schema      schema `json:"schema"`
	}
	content struct {
		Description string           `json:"description"`
		Required    bool             `json:"required,omitempty"`
		Types       map[string]media `json:"content"`
	}
	media struct {
		Schema schema `json:"schema"`
	}
	schema struct {
		Type       string            `json:"type"`
		Format     string            `json:"format,omitempty"`
		Enum       []string          `json:"enum,omitempty"`
		Minimum    *float64          `json:"minimum,omitempty"`
		Maximum    *float64          `json:"maximum,omitempty"`
		Items      *schema           `json:"items,omitempty"`
		Properties map[string]schema `json:"properties,omitempty"`
		Required   []string          `json:"required,omitempty"`
	}
)

// describe lists only what this server offers.
func (h *Handler) describe() document {
	d := document{OpenAPI: "3.0.3", Info: map[string]string{"title": "fishervec", "version": "1"}}
	d.Paths = map[string]map[string]operation{healthPath: {"get": {
		ID: "health", Summary: "Say that the server is up",
		Responses: map[string]content{"200": jsonOf("It is", reflect.TypeFor[health]())},
	}}}
	var security []map[string][]string
	if h.config.Token != "" {
		security = []map[string][]string{{"token": {}}}
		d.Components = map[string]map[string]map[string]string{
			"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
		}
	}
	for path, e := range h.endpoints {
		if e.absent == nil {
			o := e.describe()
			o.ID, o.Security = path[1:], security
			d.Paths[path] = map[string]operation{"post": o}
		}
	}
	return d
}

func (e endpoint) describe() operation {
	o := operation{Summary: e.summary, Responses: map[string]content{"200": jsonOf("The result", e.result)}}
	for status, why := range map[string]string{
		"400": "A wrong option, id, vector or form", "413": "The body or the image is over its limit",
		"422": "The image cannot be used", "503": "The queue is full, or the time ran out", "default": "Another failure",
	} {
		o.Responses[status] = jsonOf(why, reflect.TypeFor[failure]())
	}
	for _, option := range e.options {
		p := parameter{option.name, "query", option.about, option.required, option.schema}
		if option.repeats {
			p.Schema = schema{Type: "array", Items: &option.schema}
		}
		o.Parameters = append(o.Parameters, p)
	}
	if !e.takesImage {
		return o
	}
	file := schema{Type: "string", Format: "binary"}
	form := schema{Type: "object", Properties: map[string]schema{imageField: file}, Required: []string{imageField}}
	o.Body = &content{
		Description: "An image file. A form may also hold the parameters", Required: true,
		Types: map[string]media{"application/octet-stream": {file}, "multipart/form-data": {form}},
	}
	if e.takesVector {
		o.Body.Types["application/json"] = media{schemaOf(reflect.TypeFor[embedding]())}
	}
	return o
}

func jsonOf(description string, t reflect.Type) content {
	return content{Description: description, Types: map[string]media{"application/json": {schemaOf(t)}}}
}

// schemaOf describes the JSON of the types that answers are made of.
func schemaOf(t reflect.Type) schema {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[dataset.Box]():
		return schema{Type: "array", Items: &schema{Type: "number"}}
	case kind == reflect.Slice:
		return schema{Type: "array", Items: new(schemaOf(t.Elem()))}
	case kind == reflect.Pointer:
		return schemaOf(t.Elem())
	case kind != reflect.Struct:
		return schema{Type: map[reflect.Kind]string{
			reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer",
			reflect.Float32: "number", reflect.Float64: "number",
		}[kind]}
	}
	s := schema{Type: "object", Properties: map[string]schema{}}
	for field := range t.Fields() {
		if name, _, isOptional := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() {
			if s.Properties[name] = schemaOf(field.Type); !isOptional {
				s.Required = append(s.Required, name)
			}
		}
	}
	return s
}
