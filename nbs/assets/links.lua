-- A notebook's links start from its own folder, as Jupyter and GitHub read them. This filter makes them work on the
-- site, which has no file from outside nbs/, and in the README, which lies one folder above nbs/.
-- It also keeps the README's Markdown plain.

local function is_relative(target)
  return not (target:match("^%a+:") or target:match("^[#/]"))
end

-- The path from the repository's root to what a link points at
local function from_root(target)
  local folder = pandoc.path.make_relative(pandoc.path.directory(quarto.doc.input_file), quarto.project.directory)
  local parts = pandoc.List()
  for part in ("nbs/" .. folder .. "/" .. target):gmatch("[^/\\]+") do
    if part == ".." then
      parts:remove()
    elseif part ~= "." then
      parts:insert(part)
    end
  end
  return table.concat(parts, "/")
end

local site = {}

-- A link that leaves nbs/ goes to the repository. Only GitHub's workflows know its address; elsewhere the words stay.
function site.Link(link)
  if not is_relative(link.target) or from_root(link.target):match("^nbs/") then return link end
  local server = os.getenv("GITHUB_SERVER_URL")
  if not server then return link.content end
  local parts = { server, os.getenv("GITHUB_REPOSITORY"), "blob", os.getenv("GITHUB_REF_NAME"), from_root(link.target) }
  link.target = table.concat(parts, "/")
  return link
end

local readme = {}

function readme.Link(link)
  if link.target:match("^/") then return link.content end -- An entry of the reference, which only the site has
  if is_relative(link.target) then link.target = from_root(link.target) end
  return link
end

function readme.Div(div)
  if div.classes:includes("quarto-include-in-search-index") then return div.content end
end

-- With a language, printed output gets a fence, and is not merely indented.
function readme.CodeBlock(block)
  if #block.classes == 0 then return pandoc.CodeBlock(block.text, { class = "text" }) end
end

-- Quarto's Markdown writer would drop a figure's alt text, and the line under the title.
function readme.Image(image)
  return pandoc.Image(image.attributes["fig-alt"] or image.caption, image.src)
end

function readme.Pandoc(document)
  document.blocks:insert(1, pandoc.BlockQuote(pandoc.Para(document.meta.description)))
  return document
end

return { quarto.doc.is_format("html:js") and site or readme }
